"""Choosing the columns that identify a sample and are not features of it."""

import re
from collections.abc import Sequence
from itertools import pairwise

from .number_format import MISSING_VALUE, is_numeric
from .table_types import TableOptions

_ID_NAME = re.compile(
    r"(?i:id|name|file(name)?|labels?|class|target|cluster|date|timestamp|unnamed: 0"
    r"|.*[ _.-](id|date)|id[ _].*)|.*[a-z]I[Dd]"
)
# These also name measurements, as "NO" and "index" do, so they count only above integers.
_COUNTER_NAME = re.compile(
    r"#|(index|idx|key|no|nr|row|sample|subject|patient|participant|obs|observation|case|record"
    r"|serial)([ _.-]?(id|no|nr|num|number))?\.?",
    re.IGNORECASE,
)
_MIN_ROW_NUMBER_COUNT = 5
_MIN_AMBIGUOUS_ROW_COUNT = 20


def is_id_name(name: str) -> bool:
    return bool(_ID_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(name))


def make_column_names(titles: Sequence[str]) -> list[str]:
    """Return unique, non-empty names."""
    names: dict[str, None] = {}
    for number, title in enumerate(titles, 1):
        names[title if title and title not in names else f"{title or 'column'}_{number}"] = None
    return list(names)


def select_id_columns(
    titles: Sequence[str], columns: Sequence[Sequence[str]], options: TableOptions
) -> tuple[list[int], int | None]:
    """Return the indices of the id columns, and that of the partial labels among them.

    ``columns`` holds the first cells of each column, and a title is empty if there is none.
    """
    names = make_column_names(titles)
    label_index = _find_column(options.partial_labels or "", names)
    indices = set() if label_index is None else {label_index}
    if options.id_columns is None:
        if any(titles) and not titles[0] and any(columns[0]):  # The index, as pandas writes it.
            indices.add(0)
        indices |= {
            index
            for index, (title, cells) in enumerate(zip(titles, columns, strict=True))
            if index != label_index and _is_id_column(title, cells, index == 0 and len(titles) > 1)
        }
    for name in options.id_columns or ():
        if (index := _find_column(name.strip(), names)) is None:
            raise ValueError(f"no column '{name}'; the columns start with {', '.join(names[:10])}")
        indices.add(index)
    return sorted(indices), label_index


def _find_column(name: str, names: list[str]) -> int | None:
    if name in names:
        return names.index(name)
    return int(name) - 1 if name.isdecimal() and 1 <= int(name) <= len(names) else None


def _is_id_column(title: str, cells: Sequence[str], is_first: bool) -> bool:
    present = [cell for cell in cells if not MISSING_VALUE.fullmatch(cell)]
    if not present:
        return bool(title) and any(cells)
    if _ID_NAME.fullmatch(title) or 2 * sum(map(is_numeric, present)) < len(present):
        return True
    if not all(re.fullmatch(r"\d+([.,]0)?", cell) for cell in present):
        return False
    if _COUNTER_NAME.fullmatch(title):
        return True
    if len(cells) < _MIN_ROW_NUMBER_COUNT or not all(cell.isdecimal() for cell in cells):
        return False
    if len(set(cells)) == len(cells) and any(len(cell) > 1 and cell[0] == "0" for cell in cells):
        return True
    steps = {int(second) - int(first) for first, second in pairwise(cells)}
    if not is_first or min(steps) <= 0:
        return False
    if not title and steps == {1}:
        return True
    if len(cells) >= _MIN_AMBIGUOUS_ROW_COUNT:
        raise ValueError(
            f"the first column ({title or 'unnamed'}) increases like row numbers; give "
            "--id-columns 1 if it holds ids, or --id-columns '' if it is a feature, and add any "
            "columns of text to that list"
        )
    return False
