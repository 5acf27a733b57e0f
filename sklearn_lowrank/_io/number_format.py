"""Numbers as spreadsheets format them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

MISSING_VALUE = re.compile(r"|n/?a|nan|null|none|-+|\?|#\D.*|[-+]?inf(inity)?", re.IGNORECASE)

_GROUP_SEPARATORS = {".": "[,'’ ]", ",": "[.'’ ]"}
_PLAIN = {
    mark: re.compile(rf"[-+]?(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][-+]?\d+)?") for mark in ".,"
}
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:{gap}\d{{2,3}})*{gap}\d{{3}}(?:[{mark}]\d+)?")
    for mark, gap in _GROUP_SEPARATORS.items()
}
_UNIT_SYMBOL = r"[$€£¥%]"
# Also "$5", "(1.5)" and "12 kg": such a column is a feature, even if it cannot be parsed.
_NUMERIC = re.compile(
    r"(?!\d+\.\d+\.\d{4}\Z|\d+\.\d+\.\d\d\Z|#)[^\w]*\d[\d\s.,'’]*(?:e[-+]?\d+)?(?:\W*|\s\D{1,4})"
    r"|(?-i:[A-Z]{3})\s[-\d.,]+|true|false",
    re.IGNORECASE,
)


class NumberFormat(NamedTuple):
    decimal: str
    is_certain: bool  # Thousands separators are accepted only if the decimal mark is certain.
    is_explicit: bool = False


def is_numeric(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell))


def infer_number_format(cells: Iterable[str], delimiter: str) -> NumberFormat:
    """Take the decimal mark from the first number that is valid under only one of the two."""
    ambiguous = None
    for cell in cells:
        if "," in cell or "." in cell:
            text = " ".join(re.sub(_UNIT_SYMBOL, "", cell).split()).replace("−", "-")
            marks = [m for m in ".," if _PLAIN[m].fullmatch(text) or _GROUPED[m].fullmatch(text)]
            if len(marks) == 1:
                return NumberFormat(marks[0], is_certain=True)
            ambiguous = ambiguous or (cell if marks else None)
    mark = "," if ambiguous and "," in ambiguous else "."
    if ambiguous and mark != ("," if delimiter == ";" else "."):
        other = ".,".replace(mark, "")
        raise ValueError(
            f"'{ambiguous}' may have a decimal mark or a thousands separator; "
            f"give --decimal '{mark}' for the first, or --decimal '{other}' for the second"
        )
    return NumberFormat(mark, is_certain=False)


def parse_numbers(cells: pd.Series, number_format: NumberFormat) -> pd.Series:
    """Return floats, with NaN for each cell that is not a number in this format."""
    decimal = number_format.decimal
    text = cells.astype(str).str.normalize("NFKC").str.replace("−", "-").str.strip()
    # A currency or percent sign is dropped only if the column has no other.
    if text.str.extract(f"({_UNIT_SYMBOL})", expand=False).nunique(dropna=False) == 1:
        text = text.str.replace(_UNIT_SYMBOL, "", regex=True).str.strip()
    is_grouped = text.str.fullmatch(_GROUPED[decimal].pattern)
    if not number_format.is_certain:
        is_grouped &= ~text.str.contains("[.,]")
    elif decimal == "," and not number_format.is_explicit:
        # Among values such as 1,5 the value 1.234 may have been typed with a decimal point.
        has_fraction = text.str.contains(",")
        if has_fraction.any() and not (has_fraction & is_grouped).any():
            is_grouped &= ~text.str.contains(".", regex=False)
    text = text.mask(is_grouped, text.str.replace(_GROUP_SEPARATORS[decimal], "", regex=True))
    text = text.str.lower().replace({"true": "1", "false": "0"})
    text = text.where(text.str.fullmatch(_PLAIN[decimal].pattern))
    return text.str.replace(",", ".").astype(float)
