"""The ``cluster`` subcommand."""

import argparse
import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, chain, count, islice, pairwise
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import sparse

import sklearn_lowrank

from .. import render
from .._io.label_maps import encode_png
from .._io.spreadsheet import encode_csv
from .._io.streams import is_stream
from .._io.table_types import TableFile
from .._utils.typing import IndexArray, Table
from ._cluster_inputs import SHEET_SUFFIX, find_crops, read_crops, read_tables
from ._compiling import announce_compilation
from ._console import format_count, print_message
from ._output_file import check_output_file, write_output_file

_UNLABELED = re.compile(r"|-1([.,]0*)?|-|\?|n/?a|nan|null", re.IGNORECASE)
_CLASS_NUMBER = re.compile(r"\d{1,9}([.,]0*)?")


def run_command(args: argparse.Namespace) -> int:
    """Write a label for each image or row; return 1 if an image could not be read."""
    output_path: Path = args.out
    is_file = not is_stream(output_path)
    if is_file and (output_path.is_dir() or not (output_path.suffix or output_path.exists())):
        output_path /= "clusters.csv"
    source: Path = args.inputs[0]
    is_directory = len(args.inputs) == 1 and source.is_dir()
    files, errors = find_crops(source) if is_directory else (args.inputs, [])
    check_output_file(output_path, files)
    table = read_crops(source, files, errors) if is_directory else read_tables(args)
    sample_count = table.views[0].shape[0]
    if sample_count < max(args.n_clusters or 0, 2):
        requested = format_count(args.n_clusters, "cluster") if args.n_clusters else "clustering"
        raise ValueError(
            f"{source}: only {format_count(sample_count, 'sample')}, too few for {requested}"
        )
    sheet_path = None
    if is_file and table.views[0].ndim > 2:
        sheet_path = output_path.with_suffix(SHEET_SUFFIX)
        check_output_file(sheet_path, args.inputs)

    partial_labels, class_names = None, list[str]()
    if args.partial_labels is not None:
        partial_labels, class_names = _encode_partial_labels(table, args.partial_labels)
    with announce_compilation():
        labels = _find_clusters(table, args, partial_labels)
    ids: Mapping[str, Sequence[object]] = table.ids or {"row": range(1, sample_count + 1)}
    title = "label"
    while title in ids:
        title = f"new_{title}"
    rows = zip(*ids.values(), _decode_labels(labels, class_names), strict=True)
    write_output_file(output_path, encode_csv([*ids, title], rows))
    if sheet_path:
        sheet = render.contact_sheet(table.views[0], labels)
        write_output_file(sheet_path, encode_png(Image.fromarray(sheet)))
    print_message(
        f"Grouped {format_count(sample_count, 'sample')} into "
        + format_count(len(np.unique(labels)), "cluster")
        + f": {output_path}" * is_file
        + f", {sheet_path}" * bool(sheet_path)
    )
    return int(bool(errors))


def _find_clusters(
    table: TableFile, args: argparse.Namespace, partial_labels: IndexArray | None
) -> IndexArray:
    model = getattr(sklearn_lowrank, args.method.upper())(
        n_clusters=args.n_clusters, random_state=args.seed
    )
    if args.representation:
        model.set_params(representation=args.representation)
    views = [_extract_features(view, args.features) for view in table.views]
    data = views[0]
    if len(views) > 1:
        bounds = [0, *accumulate(view.shape[1] for view in views)]
        model.set_params(views=[slice(*pair) for pair in pairwise(bounds)])
        data = sparse.hstack(views, "csr") if any(map(sparse.issparse, views)) else np.hstack(views)
    labels = np.asarray(model.fit_predict(data, partial_labels=partial_labels))
    if len(views) > 1:
        print_message(
            f"View weights: {', '.join(f'{weight:.2f}' for weight in model.view_weights_)}"
        )
    return labels


def _encode_partial_labels(table: TableFile, name: str) -> tuple[IndexArray, list[str]]:
    """Return -1 or a class number for each row, and the class names if they are not numbers."""
    if table.label_column is None:
        raise ValueError(f"--partial-labels: the input has no column or variable '{name}'")
    cells = [cell.strip() for cell in table.ids[table.label_column]]
    classes = sorted(cell for cell in set(cells) if not _UNLABELED.fullmatch(cell))
    if not classes:
        raise ValueError(f"--partial-labels: no row has a class in '{table.label_column}'")
    if all(map(_CLASS_NUMBER.fullmatch, classes)):  # pandas writes 3.0 beside empty cells.
        numbers, classes = {cell: int(re.split("[.,]", cell)[0]) for cell in classes}, []
    else:
        numbers = {cell: number for number, cell in enumerate(classes)}
    return np.array([numbers.get(cell, -1) for cell in cells]), classes


def _decode_labels(labels: IndexArray, class_names: list[str]) -> Sequence[int | str]:
    if not class_names:
        return list(labels.tolist())
    new_names = (name for number in count(1) if (name := f"new_{number}") not in class_names)
    names = list(islice(chain(class_names, new_names), labels.max() + 1))
    return [names[label] for label in labels]


def _extract_features(data: Table, kind: str) -> Table:
    if data.ndim == 4:
        data = np.array([Image.fromarray(crop).convert("L") for crop in data])
    if data.ndim == 3 and kind == "gabor":
        return np.asarray(sklearn_lowrank.GaborFeatures().fit_transform(data))
    return data.reshape(len(data), -1) if data.ndim == 3 else data
