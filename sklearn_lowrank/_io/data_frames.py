"""Workbooks and Parquet files, read through pandas."""

import io
import warnings
from dataclasses import replace
from typing import IO

import numpy as np
import pandas as pd

from .csv import SAMPLE_ROW_COUNT, parse_csv, split_frame
from .extras import import_extra
from .id_columns import make_column_names, select_id_columns
from .number_format import infer_number_format, is_numeric
from .streams import check_byte_count
from .table_types import TableFile, TableOptions


def read_workbook(file: IO[bytes], options: TableOptions) -> TableFile:
    """Read one sheet of an Excel or OpenDocument workbook by the rules for CSV files."""
    import_extra("python_calamine", "formats", "reading a workbook")
    with warnings.catch_warnings(), pd.ExcelFile(file, engine="calamine") as workbook:
        # Raised by pandas' own call to python-calamine.
        warnings.filterwarnings("ignore", "The default load_merged_cells", DeprecationWarning)
        names = [str(name) for name in workbook.sheet_names]
        if options.sheet is not None and options.sheet not in names:
            raise ValueError(f"no sheet '{options.sheet}'; the sheets are {', '.join(names)}")
        sheets = {
            name: pd.read_excel(workbook, name, header=None, dtype=object, na_filter=False)
            for name in (names if options.sheet is None else [options.sheet])
        }
    candidates = [name for name, sheet in sheets.items() if _has_numeric_rows(sheet)]
    if not candidates:
        raise ValueError("no rows of numbers")
    if len(candidates) > 1:
        raise ValueError(f"several sheets hold tables; give --sheet, of: {', '.join(candidates)}")
    text = io.StringIO(sheets[candidates[0]].to_csv(header=False, index=False, lineterminator="\n"))
    table = parse_csv(text, replace(options, delimiter=","))
    if len(sheets) > 1:
        table.notes.append(f"read sheet '{candidates[0]}'")
    return table


def read_parquet(file: IO[bytes], options: TableOptions) -> TableFile:
    """Read a Parquet file, in which a column of equally long lists gives several features."""
    parquet = import_extra("pyarrow.parquet", "formats", "reading a Parquet file")
    metadata = parquet.read_metadata(file)
    check_byte_count(8 * metadata.num_rows * metadata.num_columns)
    frame = pd.read_parquet(file)
    if frame.empty:
        raise ValueError("no rows of numbers")
    if frame.index.names != [None] or not frame.index.equals(pd.RangeIndex(len(frame))):
        index_count = frame.index.nlevels
        frame = frame.reset_index(allow_duplicates=True)
        if options.id_columns is None:  # As text, so that they are not features.
            for position in range(index_count):
                frame.isetitem(position, frame.iloc[:, position].astype(str))
    frame = pd.concat([_expand_lists(cells) for _, cells in frame.items()], axis="columns")
    titles = [str(name) for name in frame.columns]
    frame.columns, frame.index = make_column_names(titles), pd.RangeIndex(1, len(frame) + 1)
    # The file stores types, so a column of strings is text even if it holds digits.
    is_text = [pd.api.types.is_string_dtype(cells) for _, cells in frame.items()]
    head = frame.head(SAMPLE_ROW_COUNT).astype(str).fillna("")
    columns = [
        ["text"] if is_text[index] else cells.tolist()
        for index, (_, cells) in enumerate(head.items())
    ]
    id_indices, label_index = select_id_columns(titles, columns, options)
    return split_frame(frame, id_indices, label_index, infer_number_format([], ","), "row")


def _has_numeric_rows(sheet: pd.DataFrame) -> bool:
    is_number = sheet.head(SAMPLE_ROW_COUNT).map(lambda cell: is_numeric(str(cell).strip()))
    return bool(is_number.any(axis="columns").sum() >= 2)


def _expand_lists(cells: pd.Series) -> pd.Series | pd.DataFrame:
    first = cells.iloc[0]
    if not (isinstance(first, np.ndarray) and first.dtype.kind in "biuf"):
        return cells
    if any(np.shape(cell) != first.shape for cell in cells):
        raise ValueError(f"the lists in column '{cells.name}' differ in length")
    return pd.DataFrame(np.stack(cells.tolist())).add_prefix(f"{cells.name}_")
