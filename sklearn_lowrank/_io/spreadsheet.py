"""CSV output that a spreadsheet can open safely."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

_FORMULA = re.compile(r"(?![-+]?[\d.]+\Z)\s*[-+=@]")


def encode_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Return UTF-8. Text is quoted, and gets a leading apostrophe if it would run as a formula."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(map(_escape_formula, header))
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_escape_formula, row) for row in rows)
    return text.getvalue().encode(errors="backslashreplace")


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
