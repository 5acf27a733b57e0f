"""Locating the header and the first sample in a CSV file. CleverCSV detects the delimiter."""

import csv
import re
from collections.abc import Sequence
from itertools import accumulate, takewhile
from statistics import mode
from typing import NamedTuple

import clevercsv
import numpy as np

from .id_columns import is_id_name
from .number_format import MISSING_VALUE, is_numeric
from .table_types import TableOptions

type Row = list[str]

_DELIMITERS = ",;\t| "
_SNIFFED_CHARACTER_COUNT = 20_000
_COMMENT = re.compile(r"% |#(?!\d|N/A|[A-Z/0]+[!?])")  # Not a spreadsheet error such as #DIV/0!
_UNITS_LABEL = re.compile(r"|-|units?:?|[\[(].*[])]", re.IGNORECASE)


class Layout(NamedTuple):
    delimiter: str
    has_comments: bool
    first_sample_index: int
    titles: Row  # Empty strings where the file gives no name.
    columns: list[Sequence[str]]  # The first cells of each column.
    skipped_indices: list[int]  # Non-blank rows above the samples, other than the header.


def infer_layout(lines: list[str], options: TableOptions) -> Layout:
    """Infer from the first lines of a file whatever ``options`` leaves open."""
    comment_count = len(list(takewhile(_COMMENT.match, lines)))
    body = lines[comment_count:]
    if 2 * sum(line.startswith("#") for line in body) >= len(body):
        comment_count, body = 0, lines  # Ids such as "#ff0000".
    has_comments = comment_count > 0 and all(_COMMENT.match(line) for line in body if "#" in line)
    if has_comments:  # Such as a footer.
        body = ["\n" if line.startswith("#") else line for line in body]
    delimiter = options.delimiter or _detect_delimiter(body, options)
    # numpy.savetxt writes the header as a comment.
    comments = [re.sub(r"^[#%]+(?![,;\t|])", "", line) for line in lines[:comment_count]]
    rows = _split_rows(comments + body, delimiter)
    numeric_rows = [row for row in rows[comment_count:] if any(map(is_numeric, row))]
    if not numeric_rows:
        raise ValueError(f"no rows of numbers when split at {delimiter!r}; see --delimiter")
    width = mode(map(len, reversed(numeric_rows)))
    columns = zip(*(row for row in numeric_rows if len(row) == width), strict=True)
    features = [
        index for index, cells in enumerate(columns) if 2 * sum(map(is_numeric, cells)) > len(cells)
    ] or list(range(width))

    header_index, start = _find_header(rows, comment_count, features, width, options.header)
    samples = [row for row in rows[start:] if any(row)]
    if not samples:
        raise ValueError("no rows of numbers")
    titles = [] if header_index is None else rows[header_index]
    if titles and len(titles) < width and any(any(row[len(titles) : width]) for row in samples):
        titles = _align_short_header(titles, samples, width)
    if delimiter == " " and len(titles) > width:
        raise ValueError(
            f"the header has {len(titles)} names, and most lines have {width} fields; "
            "quote names that contain spaces, or give --no-header to skip that line"
        )
    for index, row in enumerate(rows[start:], start):
        if any(row[max(width, len(titles)) :]):
            raise ValueError(f"line {index + 1} has {len(row)} fields, and most lines have {width}")
    width = max(map(len, [titles, *rows[start:]]))
    titles, *samples = (row + [""] * (width - len(row)) for row in (titles, *samples))
    skipped = [index for index in range(start) if any(rows[index]) and index != header_index]
    return Layout(delimiter, has_comments, start, titles, list(zip(*samples, strict=True)), skipped)


def _detect_delimiter(lines: list[str], options: TableOptions) -> str:
    # The last lines are samples, whereas the first may be titles.
    lines = [line.strip(" \n") for line in reversed(lines) if re.search(r"\d", line)]
    line_count = sum(total < _SNIFFED_CHARACTER_COUNT for total in accumulate(map(len, lines)))
    text = "\n".join(reversed(lines[: max(line_count, 3)]))
    text = re.sub(" +", " ", text.replace("\0", ""))
    if not text:
        raise ValueError("no rows of numbers")
    candidates = _DELIMITERS
    if options.decimal == "," and '"' not in text:
        candidates = candidates.replace(",", "")
    dialect = clevercsv.Detector().detect(text, delimiters=candidates)
    if dialect is None:
        raise ValueError("cannot tell what separates the fields; give --delimiter")
    return str(dialect.delimiter or candidates[0])  # A single column has none.


def _split_rows(lines: list[str], delimiter: str) -> list[Row]:
    if delimiter == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    return [[cell.strip() for cell in row] for row in reader]


def _find_header(
    rows: list[Row], comment_count: int, features: list[int], width: int, has_header: bool | None
) -> tuple[int | None, int]:
    """Return the index of the row of names, if there is one, and that of the first sample."""

    def count_cells(index: int) -> tuple[int, int]:
        """Count the numbers and the words in the feature columns."""
        cells = [rows[index][column] for column in features if column < len(rows[index])]
        number_count = sum(map(is_numeric, cells))
        missing_count = sum(bool(MISSING_VALUE.fullmatch(cell)) for cell in cells)
        return number_count, len(cells) - number_count - missing_count

    def could_be_header(index: int) -> bool:
        number_count, word_count = count_cells(index)
        is_complete = len(rows[index]) == width or (index >= comment_count and has_header is None)
        is_title = sum(map(bool, rows[index])) == 1 and width > 2
        has_words = word_count >= max(number_count, 1)
        return has_words and not is_title and (is_complete or bool(has_header))

    def is_units_row(index: int) -> bool:
        number_count, word_count = count_cells(index)
        labels = [cell for column, cell in enumerate(rows[index]) if column not in features]
        has_units = word_count or set(rows[index]) <= {"", "-"}
        has_no_values = number_count == rows[index].count("1") < max(word_count, 1)
        return bool(has_units) and has_no_values and all(map(_UNITS_LABEL.fullmatch, labels))

    indices = range(comment_count, len(rows))
    first_complete = next(
        (index for index in indices if count_cells(index)[0] == len(features)),
        max(indices, key=lambda index: count_cells(index)[0]),
    )
    candidates = [index for index in range(first_complete) if could_be_header(index)]
    if candidates and has_header is not False:
        # Titles, group names and units repeat or omit cells, whereas names are all distinct.
        header = max(
            candidates,
            key=lambda i: (i >= comment_count, len({rows[i][0], *filter(None, rows[i])})),
        )
        start = max(header + 1, comment_count)
        while start < first_complete and is_units_row(start):
            start += 1
        return header, start
    start = next(
        index
        for index in indices
        if index == first_complete
        or (len(rows[index]) == width and (count_cells(index)[0] or all(rows[index])))
    )
    if has_header is None:
        has_header = _has_numeric_names(rows[start], list(filter(any, rows[start + 1 :])), features)
    return (start, start + 1) if has_header else (None, start)


def _has_numeric_names(row: Row, samples: list[Row], features: list[int]) -> bool:
    """Recognize a header of numbers, such as wavelengths or the 0, 1, 2 that pandas writes."""
    if is_id_name(row[0]):
        return True
    ids = [sample[0] for sample in samples]
    if not row[0] and all(ids) and (0 not in features or _are_row_numbers(ids)):
        return True
    names = row[1:] if not row[0] or 0 not in features else row
    is_default = names == [str(number) for number in range(len(names))]
    if is_default and (not row[0] or len(names) > 1):
        has_fractions = any(re.search(r"\d[.,]\d", cell) for sample in samples for cell in sample)
        if not row[0] or has_fractions or len(names) >= 5:
            return True
    elif not _resembles_axis(row, samples, features):
        return False
    raise ValueError(
        f"'{','.join(row[:6])}' may be names or a sample; give --header or --no-header"
    )


def _are_row_numbers(cells: Row) -> bool:
    return any(cells == [str(n + first) for n in range(len(cells))] for first in (0, 1))


def _resembles_axis(row: Row, samples: list[Row], features: list[int]) -> bool:
    """Whether ``row`` is monotonic, as wavelengths and years are, and unlike the samples."""
    try:
        values = np.array(
            [[float(cells[i].replace(",", ".")) for i in features] for cells in (row, *samples)]
        )
    except IndexError, ValueError:
        return False
    if len(features) < 3 or not samples:
        return False
    steps = np.diff(values)
    is_monotonic = (steps > 0).all(axis=1) | (steps < 0).all(axis=1)
    is_outside = (values[0] > values[1:].max(axis=0)) | (values[0] < values[1:].min(axis=0))
    # A sample of few values is often monotonic by chance.
    is_unlikely = len(features) >= 6 or (np.ptp(steps[0]) == 0 and steps[0, 0] >= 1)
    is_distinct = (is_outside.all() and (is_unlikely or len(samples) >= 10)) or (
        is_unlikely and not is_monotonic[1:].any()
    )
    return bool(is_monotonic[0] and is_distinct)


def _align_short_header(titles: Row, samples: list[Row], width: int) -> Row:
    """R writes no name for its column of row names. Any other mismatch is an error."""
    ids = [sample[0] for sample in samples]
    are_row_names = len(set(ids)) == len(ids) and all(
        cell.isdecimal() or not is_numeric(cell) for cell in ids
    )
    if len(titles) == width - 1 and are_row_names and (width > 2 or _are_row_numbers(ids)):
        return ["", *titles]
    raise ValueError(
        f"the header has {len(titles)} names, and most lines have {width} fields; "
        "give --no-header if it is a title, or --decimal ',' if commas are decimal marks"
    )
