"""The samples that ``cluster`` reads: tables, or a directory of images."""

import argparse
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
from PIL import Image

from .. import render
from .._io.images import read_image
from .._io.table_types import TableFile, TableOptions
from .._io.tables import read_table
from ._console import format_count, format_error, print_message, print_warnings, report_progress
from ._files import IMAGE_SUFFIXES, find_files
from ._manifest import is_result

SHEET_SUFFIX = ".sheet.png"
_MAX_CROP_SIDE = 96


def find_crops(directory: Path) -> tuple[list[Path], list[str]]:
    files, errors = find_files(directory)
    # Release 0.1.0 wrote contact sheets without a manifest.
    return [f for f in files if not (f.name.endswith(SHEET_SUFFIX) or is_result(f))], errors


def read_crops(directory: Path, files: list[Path], errors: list[str]) -> TableFile:
    """Read images and resize them to their median size. Failures are appended to ``errors``."""
    crops = {}
    for file in report_progress(files, len(files)):
        try:
            with print_warnings(file):
                crop = Image.fromarray(render.to_rgb(read_image(file).to_display_image()))
        except Exception as error:
            errors.append(format_error(error, file))
            continue
        crop.thumbnail((_MAX_CROP_SIDE, _MAX_CROP_SIDE))
        crops[file.relative_to(directory).as_posix()] = crop
    for message in errors:
        print_message(f"error: {message}")
    if not crops:
        raise ValueError(f"{directory}: no readable images in this directory")
    width, height = np.median([crop.size for crop in crops.values()], axis=0).astype(int).tolist()
    data = np.empty((len(crops), height, width, 3), np.uint8)
    for row, crop in zip(data, crops.values(), strict=True):
        row[:] = crop.resize((width, height))
    return TableFile([data], {"file": list(crops)})


def read_tables(args: argparse.Namespace) -> TableFile:
    """Read each input as one or more views of the same samples."""
    names = [field.name for field in fields(TableOptions)]
    options = TableOptions(**{name: value for name, value in vars(args).items() if name in names})
    first_path, *other_paths = args.inputs
    table = _read_one_table(first_path, options)
    if (options.partial_labels or "").isdecimal():  # A column number refers to the first table.
        options = replace(options, partial_labels=table.label_column)
    for path in other_paths:
        other = _read_one_table(path, options)
        try:
            table = _join_tables(table, other)
        except ValueError as error:
            raise ValueError(f"{path} and {first_path} differ in their samples: {error}") from None
    return table


def _join_tables(first: TableFile, second: TableFile) -> TableFile:
    """Pair the rows by a column of unique ids that both tables have, or else by position."""
    counts = second.views[0].shape[0], first.views[0].shape[0]
    if counts[0] != counts[1]:
        raise ValueError(f"they have {counts[0]:,} and {counts[1]:,} rows")
    views, ids = second.views, second.ids
    keys = [name for name in first.ids if name in ids and len(set(first.ids[name])) == counts[0]]
    # Of row numbers and real ids, only the latter differ when the rows are in another order.
    for key in (key for key in keys if first.ids[key] != ids[key]):
        indices = {value: index for index, value in enumerate(ids[key])}
        if missing := [value for value in first.ids[key] if value not in indices]:
            raise ValueError(f"only the latter has {key} '{missing[0]}'")
        order = [indices[value] for value in first.ids[key]]
        views = [view[order] for view in views]
        ids = {name: [cells[index] for index in order] for name, cells in ids.items()}
        break
    new_ids = {name: cells for name, cells in ids.items() if name not in first.ids}
    label_column = first.label_column or second.label_column
    return TableFile([*first.views, *views], first.ids | new_ids, label_column)


def _read_one_table(path: Path, options: TableOptions) -> TableFile:
    if path.is_dir():
        raise ValueError(f"{path} is a directory; name one directory, or only tables")
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise ValueError(f"{path} is one image: name a directory of images, or use 'segment'")
    try:
        with print_warnings(path):
            table = read_table(path, options)
    except Exception as error:
        raise ValueError(format_error(error, path)) from error
    notes = list(table.notes)
    if table.ids:
        features = format_count(sum(view.shape[1] for view in table.views), "column")
        notes.append(f"clustering on {features}; only copying {', '.join(table.ids)}")
    if notes:
        print_message(f"{path}: {'; '.join(notes)}")
    return table
