"""The command's options and help."""

import argparse
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from .. import __version__
from .._core.solvers.parameters import IMAGE_PRESETS, TABLE_PRESETS
from .._image.choices import GRADIENTS
from .._table.representation_names import REPRESENTATIONS

OUTPUT_SUFFIXES = {
    "labels": ".labels.png",
    "overlay": ".overlay.jpg",
    "mean": ".mean.png",
    "regions": ".regions.csv",
    "geojson": ".regions.geojson",
}
_MAX_SIDE_NAMES = {"auto": "auto", "native": None, "none": None}
DEFAULT_OUTPUTS = ("labels", "overlay", "mean", "regions")


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message} (see '{self.prog} --help')\n")


def build_parser() -> argparse.ArgumentParser:
    """Return the parser of all the subcommands."""
    parser = _Parser(
        prog="sklearn-lowrank",
        description="Segment images, and cluster images or tables, with no tuning.",
        epilog="Try 'sklearn-lowrank segment', which segments a sample photograph.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, title="commands")
    for name, summary, add_options in (
        ("segment", "split images into regions", _add_segment_options),
        (
            "cluster",
            "group the images in a directory, or the rows of a table",
            _add_cluster_options,
        ),
        ("evaluate", "score label maps against truths", _add_evaluate_options),
    ):
        subparser = commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")
        add_options(subparser)
    return parser


def _add_segment_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = (
        "Run the same command again to finish an interrupted batch. "
        "Example: sklearn-lowrank segment photos --out regions -k 6 --jobs -1"
    )
    add = parser.add_argument
    add(
        "inputs",
        nargs="*",
        type=Path,
        metavar="IMAGE_OR_DIR",
        help="searched recursively; - is standard input (default: a sample photograph)",
    )
    add(
        "-o",
        "--out",
        type=Path,
        default=Path("segmented"),
        metavar="DIR",
        help="where results go (default: %(default)s)",
    )
    add(
        "--write",
        type=_parse_outputs,
        default=DEFAULT_OUTPUTS,
        metavar="LIST",
        help=f"some of {', '.join(OUTPUT_SUFFIXES)} (default: {','.join(DEFAULT_OUTPUTS)})",
    )

    # An option that is left out is not passed on, so the library's default applies.
    model = parser.add_argument_group("segmentation", argument_default=argparse.SUPPRESS)
    add = model.add_mutually_exclusive_group().add_argument
    add(
        "-k",
        "--n-clusters",
        type=_parse_positive_integer,
        metavar="K",
        help="number of regions (default: chosen for each image)",
    )
    add(
        "--merge-threshold",
        "--coarseness",
        type=_parse_fraction,
        metavar="T",
        help="from 0 to 1; higher gives fewer, larger regions",
    )
    add(
        "--classes",
        "--n-classes",
        dest="n_classes",
        type=_parse_positive_integer,
        metavar="K",
        help="K classes such as tissues or phases, each of which may lie in several pieces",
    )
    add(
        "--markers",
        type=Path,
        metavar="FILE_OR_DIR",
        help="strokes to extend to the whole image; in a directory, a.markers.png is for a.jpg",
    )
    add = model.add_argument
    add("--method", choices=IMAGE_PRESETS, help="the low-rank model")
    add(
        "--gradient",
        choices=GRADIENTS,
        help="the boundary map: learned, the default, picks photo or microscopy per image; "
        "dinov2 is slower and needs the extra of that name; sobel uses no trained weights",
    )
    add(
        "--min-scale",
        type=_parse_positive_integer,
        metavar="R",
        help="smallest smoothing radius, in pixels",
    )
    add(
        "--max-scale",
        type=_parse_positive_integer,
        metavar="R",
        help="largest smoothing radius; lower keeps smaller objects",
    )
    add(
        "--max-side",
        type=_parse_max_side,
        metavar="PIXELS",
        help="long side at which regions are found; by default ('auto') chosen from the "
        "image, or 'native' for full resolution",
    )
    add(
        "--channel-axis",
        type=int,
        choices=range(-3, 3),
        metavar="AXIS",
        help="the axis of bands, in a .npy array or a TIFF stack that does not name one",
    )

    add = parser.add_argument_group("many images").add_mutually_exclusive_group().add_argument
    add(
        "-j",
        "--jobs",
        type=_parse_job_count,
        default=1,
        metavar="N",
        help="images at a time; -1 for one on each core (default: 1)",
    )
    add(
        "--scheduler",
        metavar="ADDRESS",
        help="run on a Dask cluster whose workers see the same files",
    )


def _add_cluster_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: sklearn-lowrank cluster faces -k 40 --out people.csv"
    add = parser.add_argument
    add(
        "inputs",
        nargs="+",
        type=Path,
        metavar="DIR_OR_TABLE",
        help="a directory of aligned crops, or a table with a row for each sample (CSV, Excel, "
        "Parquet, .npy, .npz or .mat; - is standard input); several tables are views of the "
        "same samples",
    )
    add(
        "-o",
        "--out",
        type=Path,
        default=Path("clusters.csv"),
        metavar="CSV",
        help="where labels go, or - for standard output (default: %(default)s); "
        "images also get a contact sheet beside it",
    )
    add(
        "-k",
        "--n-clusters",
        type=_parse_positive_integer,
        metavar="K",
        help="number of clusters (default: chosen from the data)",
    )
    add(
        "--method",
        choices=TABLE_PRESETS,
        default="wtspsc",
        help="the low-rank model (default: %(default)s)",
    )
    add(
        "--representation",
        choices=("auto", *REPRESENTATIONS),
        help="how rows are compared (default: chosen from the data)",
    )
    add(
        "--partial-labels",
        metavar="COLUMN",
        help="the column or variable that holds the known classes, and is empty or -1 elsewhere",
    )
    add(
        "--features",
        choices=("gabor", "pixels"),
        default="gabor",
        help="how images are compared (default: %(default)s)",
    )
    add("--seed", type=int, default=0, help="the random seed (default: %(default)s)")

    add = parser.add_argument_group("table files").add_argument
    add(
        "--id-columns",
        type=_split_list,
        metavar="LIST",
        help="names or numbers (from 1) of the columns to copy to the result rather than cluster "
        "on, or '' for none (default: columns of text, ids and classes)",
    )
    add(
        "--header",
        action=argparse.BooleanOptionalAction,
        help="whether the first row holds names (default: inferred from the row)",
    )
    add(
        "--decimal",
        choices=(".", ","),
        metavar="MARK",
        help="the decimal mark, . or , (default: inferred from the numbers)",
    )
    add(
        "--delimiter",
        type=_parse_delimiter,
        metavar="CHAR",
        help="what separates the fields: one character, or 'tab' (default: detected)",
    )
    add("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: %(default)s)")
    add("--sheet", metavar="NAME", help="the sheet of a workbook that has several tables")
    add(
        "--variables",
        type=_split_list,
        metavar="LIST",
        help="the variables to read from a .mat or .npz file (default: X, fea, data or the only "
        "matrix)",
    )


def _add_evaluate_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Example: sklearn-lowrank evaluate segmented BSDS500/data/groundTruth/val"
    add = parser.add_argument
    add(
        "labels",
        type=Path,
        metavar="LABELS",
        help="a label map (PNG, TIFF or .npy), or a directory of them such as 'segment' writes",
    )
    add(
        "truths",
        type=Path,
        metavar="TRUTHS",
        help="a label map or BSDS500 .mat file, or a directory of them with the same names",
    )
    add("-o", "--out", type=Path, metavar="CSV", help="also write the scores as CSV")


def _create_value_parser[Value](
    convert: Callable[[str], Value], is_valid: Callable[[Value], bool], expected: str
) -> Callable[[str], Value]:
    def parse_value(text: str) -> Value:
        with suppress(KeyError, ValueError):
            if is_valid(value := convert(text)):
                return value
        raise argparse.ArgumentTypeError(f"expected {expected}, got {text!r}")

    return parse_value


def _split_list(text: str) -> tuple[str, ...]:
    return tuple(item.strip() for item in text.split(",")) if text else ()


_parse_positive_integer = _create_value_parser(int, lambda value: value > 0, "an integer above 0")
_parse_job_count = _create_value_parser(int, lambda value: value != 0, "an integer other than 0")
_parse_fraction = _create_value_parser(float, lambda value: 0 <= value <= 1, "a number from 0 to 1")
_parse_max_side = _create_value_parser(
    lambda text: _MAX_SIDE_NAMES[text.lower()] if text.isalpha() else int(text),
    lambda value: not isinstance(value, int) or value > 0,
    "an integer above 0, 'auto' or 'native'",
)
_parse_delimiter = _create_value_parser(
    lambda text: "\t" if text in ("tab", r"\t") else text,
    lambda text: len(text) == 1,
    "one character, or 'tab'",
)
_parse_outputs = _create_value_parser(
    _split_list,
    lambda names: bool(names) and set(names) <= set(OUTPUT_SUFFIXES),
    f"some of {','.join(OUTPUT_SUFFIXES)}",
)
