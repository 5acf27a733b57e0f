"""Reading the features and ids of a CSV file."""

import codecs
import io
import re
from collections.abc import Sequence
from typing import IO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .csv_layout import infer_layout
from .id_columns import make_column_names, select_id_columns
from .number_format import NumberFormat, infer_number_format, parse_numbers
from .table_types import TableFile, TableOptions

SAMPLE_ROW_COUNT = 200
_MIN_SAMPLE_ROW_COUNT = 30
_MAX_SAMPLE_CHARACTER_COUNT = 1_000_000
_SUMMARY_ROW = re.compile(r"((grand |sub-?)?totals?|sum|mean|average):?", re.IGNORECASE)


def read_csv(file: IO[bytes], options: TableOptions) -> TableFile:
    is_utf8 = codecs.lookup(options.encoding).name == "utf-8"
    text = io.TextIOWrapper(file, "utf-8-sig" if is_utf8 else options.encoding)
    try:
        return parse_csv(text, options)
    except UnicodeError:
        raise ValueError(
            f"not {options.encoding} text; save it as 'CSV UTF-8', or give --encoding "
            "(cp1252, utf-16, ...)"
        ) from None
    finally:
        text.detach()


def parse_csv(text: IO[str], options: TableOptions) -> TableFile:
    layout = infer_layout(_read_first_lines(text), options)
    id_indices, label_index = select_id_columns(layout.titles, layout.columns, options)
    if options.decimal:
        number_format = NumberFormat(options.decimal, is_certain=True, is_explicit=True)
    else:
        features = (cells for index, cells in enumerate(layout.columns) if index not in id_indices)
        number_format = infer_number_format(
            (cell for cells in features for cell in cells), layout.delimiter
        )
    text.seek(0)
    frame = pd.read_csv(
        text,
        sep=layout.delimiter.replace(" ", r"\s+"),
        decimal=number_format.decimal,
        comment="#" if layout.has_comments else None,
        header=None,
        names=range(len(layout.titles)),
        skiprows=layout.first_sample_index,
        skip_blank_lines=False,  # So that the index counts lines.
        skipinitialspace=True,
        dtype=dict.fromkeys(id_indices, str),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    frame.index += layout.first_sample_index + 1
    frame.columns = make_column_names(layout.titles)
    table = split_frame(frame.dropna(how="all"), id_indices, label_index, number_format, "line")
    if layout.skipped_indices:
        numbers = ", ".join(str(index + 1) for index in layout.skipped_indices)
        table.notes.append(f"skipped line {numbers} above the samples")
    return table


def split_frame(
    frame: pd.DataFrame,
    id_indices: Sequence[int],
    label_index: int | None,
    number_format: NumberFormat,
    row_noun: str,
) -> TableFile:
    """Separate ids from features. Errors locate a cell by ``row_noun`` and the frame's index."""
    ids = frame.iloc[:, id_indices].astype(str).fillna("")
    if not ids.empty and any(map(_SUMMARY_ROW.fullmatch, ids.iloc[-1].str.strip())):
        # A category that other rows share, such as a rating of "average", is not a summary.
        for _, cells in ids.items():
            if _SUMMARY_ROW.fullmatch(last := cells.iloc[-1].strip()) and (cells == last).sum() < 2:
                raise ValueError(
                    f"{row_noun} {ids.index[-1]} is a summary, not a sample; remove it"
                )
    features = frame.drop(columns=ids.columns).dropna(axis="columns", how="all")
    if features.empty:
        raise ValueError("no column of numbers to cluster on")
    data = np.empty(features.shape)
    for index, (_, cells) in enumerate(features.items()):
        data[:, index] = _convert_to_floats(cells, number_format)
    if not (is_finite := np.isfinite(data)).all():
        row, column = np.unravel_index(is_finite.argmin(), data.shape)
        cell = features.iloc[row, column]
        fault = "is empty" if pd.isna(cell) else f"holds '{cell}', which is not a finite number"
        remedy = "correct the cell or remove the row"
        if 2 * is_finite[:, column].sum() < len(data):
            remedy = "save the column as plain numbers, or list it in --id-columns if it holds ids"
        elif not is_finite[row].any():
            remedy = f"remove the {row_noun} if it holds units or a note"
        location = f"{row_noun} {features.index[row]}, column '{features.columns[column]}'"
        raise ValueError(f"{location} {fault}; {remedy}")
    label_column = None if label_index is None else frame.columns[label_index]
    return TableFile([data], {str(name): ids[name].tolist() for name in ids}, label_column)


def _convert_to_floats(cells: pd.Series, number_format: NumberFormat) -> NDArray[np.float64]:
    if not pd.api.types.is_numeric_dtype(cells):
        cells = parse_numbers(cells, number_format)
    return np.asarray(cells.to_numpy(float, na_value=np.nan))


def _read_first_lines(text: IO[str]) -> list[str]:
    lines: list[str] = []
    character_count = 0
    while len(lines) < SAMPLE_ROW_COUNT and (line := text.readline()):
        lines.append(line)
        character_count += len(line)
        if character_count > _MAX_SAMPLE_CHARACTER_COUNT and len(lines) >= _MIN_SAMPLE_ROW_COUNT:
            break
    return lines
