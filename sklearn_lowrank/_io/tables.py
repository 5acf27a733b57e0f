"""Tables of samples, from any supported file. The format is told by the contents."""

import os
import zipfile
from pathlib import Path, PurePosixPath
from typing import IO

import numpy as np
from scipy.sparse import csr_array, load_npz

from .matlab import read_table_variables
from .streams import check_byte_count, copy_to_temporary_file, open_input, read_header
from .table_types import TableFile, TableOptions
from .variables import check_array, select_table

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # Of .xls workbooks.
_UNSUPPORTED_SUFFIXES = (
    ".arrow", ".feather", ".h5", ".h5ad", ".hdf5", ".json", ".jsonl", ".numbers", ".pickle", ".pkl",
    ".rds", ".sav", ".dta",
)  # fmt: skip


def read_table(path: str | os.PathLike[str], options: TableOptions | None = None) -> TableFile:
    """Read a table with one row for each sample, or a 3-D stack of images."""
    path = Path(path)
    if (suffix := path.suffix.lower()) in _UNSUPPORTED_SUFFIXES:
        raise ValueError(
            f"{suffix} files are not supported; save the table as CSV, Parquet or .npy"
        )
    with open_input(path) as file:
        check_byte_count(os.fstat(file.fileno()).st_size)
        return _read_file(file, suffix, options or TableOptions(), Path(file.name) == path)


def _read_file(file: IO[bytes], suffix: str, options: TableOptions, can_map: bool) -> TableFile:
    header = read_header(file)
    if not header:
        raise ValueError("the file is empty")
    if header.startswith(np.lib.format.MAGIC_PREFIX):
        array = np.load(file.name, mmap_mode="r") if can_map else np.load(file)
        return TableFile([check_array(array, "the array")])
    if header.startswith(b"MATLAB ") or suffix == ".mat":  # Version 4 has no signature.
        return select_table(read_table_variables(file), options, allow_stacks=False)
    if header.startswith(b"PK\3\4"):
        return _read_archive(file, options)

    # These import pandas, which is slow to load.
    from .csv import read_csv
    from .data_frames import read_parquet, read_workbook

    if header.startswith(b"PAR1\x15"):
        return read_parquet(file, options)
    if header.startswith(_OLE_SIGNATURE):
        return read_workbook(file, options)
    return read_csv(file, options)


def _read_archive(file: IO[bytes], options: TableOptions) -> TableFile:
    """Read a workbook, an .npz file or a zipped table."""
    with zipfile.ZipFile(file) as archive:
        check_byte_count(sum(member.file_size for member in archive.infolist()))
        names = [
            member.filename
            for member in archive.infolist()
            if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
        ]
        file.seek(0)
        if {"[Content_Types].xml", "content.xml"} & set(names):
            from .data_frames import read_workbook

            return read_workbook(file, options)
        if {"format.npy", "shape.npy", "data.npy"} <= set(names):
            return TableFile([check_array(csr_array(load_npz(file)), "the matrix")])
        if names and all(name.endswith(".npy") for name in names):
            with np.load(file) as arrays:
                return select_table(arrays, options, allow_stacks=True)
        if len(names) != 1:
            raise ValueError(f"the archive holds {len(names)} files; extract the table first")
        with archive.open(names[0]) as member, copy_to_temporary_file(member) as copy:
            return _read_file(copy, PurePosixPath(names[0]).suffix.lower(), options, False)
