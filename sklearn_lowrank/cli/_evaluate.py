"""The ``evaluate`` subcommand."""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .. import metrics
from .._io.label_maps import read_label_map
from .._io.matlab import read_ground_truth
from .._io.spreadsheet import encode_csv
from .._io.streams import is_stream
from .._utils.typing import NumericArray
from ._console import format_count, format_error, print_message, report_progress
from ._files import LABEL_MAP_SUFFIXES, find_label_maps, get_only_file, match_image_name
from ._output_file import check_output_file, is_standard_output, write_output_file

_MATCHING_METRICS = (metrics.clustering_accuracy, metrics.purity, metrics.matched_jaccard)
_HEADER = ("image", "pri", "voi", "covering", "gce", "bde", "accuracy", "purity", "jaccard")


def run_command(args: argparse.Namespace) -> int:
    """Print each label map's scores and those of the set; return 1 if any could not be scored."""
    maps = find_label_maps(args.labels, ".labels")
    truths = find_label_maps(args.truths, ".labels", (*LABEL_MAP_SUFFIXES, ".mat"))
    if args.labels.is_dir() and not is_stream(args.truths) and args.labels.samefile(args.truths):
        raise ValueError("the label maps and the truths must be in different directories")
    if not (args.labels.is_dir() or args.truths.is_dir()):
        truths = dict(zip(maps, truths.values(), strict=True))
    if args.out:
        inputs = [file for files in (*maps.values(), *truths.values()) for file in files]
        check_output_file(args.out, inputs)

    rows, scores, unused = {}, [], set(truths)
    for name, files in report_progress(maps.items(), len(maps)):
        try:
            if (truth_name := match_image_name(name, truths)) is None:
                raise ValueError(f"no truth of that name in {args.truths}")
            unused.discard(truth_name)
            labels, truth = _read_maps(files), _read_maps(truths[truth_name])
            if len(labels) > 1:
                raise ValueError("holds several segmentations; name it as the truth")
            score = metrics.segmentation_scores(truth, labels[0])
            rows[name] = [*score[:5], *(metric(truth, labels[0]) for metric in _MATCHING_METRICS)]
            scores.append(score)
        except Exception as error:
            print_message(f"error: {format_error(error, files[0])}")
    if not rows:
        return 1
    if unused and args.labels.is_dir():
        missing = format_count(len(unused), "truth")
        print_message(f"warning: no label map for {missing}, such as {min(unused)}")
    means = np.mean([row[5:] for row in rows.values()], axis=0).tolist()
    table = [*rows.items(), ("overall", [*metrics.pool_scores(scores)[:5], *means])]

    if args.out:
        write_output_file(args.out, encode_csv(_HEADER, ([name, *row] for name, row in table)))
    if not (args.out and is_standard_output(args.out)):
        _print_scores(table)
    return int(len(scores) < len(maps))


def _read_maps(files: list[Path]) -> Sequence[NumericArray]:
    path = get_only_file(files)
    try:
        return read_ground_truth(path) if path.suffix.lower() == ".mat" else [read_label_map(path)]
    except Exception as error:
        raise ValueError(f"cannot read {format_error(error, path)}") from error


def _print_scores(table: Sequence[tuple[str, Sequence[float]]]) -> None:
    width = max(len(name) for name, _ in table)
    print(_HEADER[0].ljust(width), *(f"{title:>9}" for title in _HEADER[1:]))
    for name, values in table:
        print(name.ljust(width), *(f"{value:9.4f}" for value in values))
