"""The ``segment`` subcommand: plan a job for each image, run the jobs, and report."""

import argparse
from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path

from .._io.streams import STANDARD_STREAM, is_stream, open_input
from ._console import format_count, print_message, report_progress
from ._files import (
    choose_result_stems,
    disambiguate_names,
    find_files,
    find_label_maps,
    get_only_file,
    match_image_name,
)
from ._manifest import is_result, lock_output_directory
from ._segment_job import Job, run_job
from ._workers import run_jobs

_SETTING_NAMES = (
    "n_clusters", "merge_threshold", "method", "gradient", "min_scale", "max_scale", "max_side",
    "n_classes", "channel_axis",
)  # fmt: skip


def run_command(args: argparse.Namespace) -> int:
    """Segment every image, and return 1 if any failed."""
    settings = {name: value for name, value in vars(args).items() if name in _SETTING_NAMES}
    if settings.get("min_scale", 0) > settings.get("max_scale", float("inf")):
        raise ValueError("--min-scale must not be above --max-scale")
    if args.out.exists() and not args.out.is_dir():
        raise ValueError(f"--out must name a directory, and {args.out} is not one")
    if not args.inputs:
        print_message("No image was named, so this segments a photograph from scikit-image.")
    names, errors = _find_images(args.inputs or [_find_sample_photograph()], args.out)
    markers: dict[Path, Path | bytes] = {}
    if "markers" in args:
        markers = _pair_markers(names, args.markers, errors)
        names = {source: names[source] for source in markers}
    for error in errors:
        print_message(f"error: {error}")
    # Paths are absolute, because a worker may have another working directory.
    jobs = [
        Job(
            source.absolute(),
            name.as_posix(),
            args.out.resolve() / stem,
            settings,
            args.write,
            _read_if_stream(source),
            markers.get(source),
        )
        for (source, name), stem in zip(
            names.items(), choose_result_stems(names.values()), strict=True
        )
    ]
    if not jobs:
        return 1

    if settings.get("gradient") == "dinov2" and args.scheduler is None:
        from .._image.dinov2 import find_weights_file

        find_weights_file()  # Download once, before the workers start.
    counts = Counter(failed=len(errors))
    with lock_output_directory(args.out):
        outcomes = run_jobs(run_job, jobs, args.jobs, args.scheduler)
        for outcome in report_progress(outcomes, len(jobs)):
            for message in outcome.messages:
                print_message(message)
            counts[outcome.status] += 1
    if counts["computed"] or counts["current"]:
        print_message(
            f"Segmented {format_count(counts['computed'], 'image')} into {args.out}"
            + f"; {counts['current']} already done" * (counts["current"] > 0)
            + f"; {counts['failed']} failed" * (counts["failed"] > 0)
        )
    return int(counts["failed"] > 0)


def _find_images(
    inputs: Sequence[Path], output_directory: Path
) -> tuple[dict[Path, Path], list[str]]:
    """Return each image with its name below the output directory, and the other inputs' errors."""
    found: dict[Path, tuple[Path, Path]] = {}
    errors = []
    for path in inputs:
        if is_stream(path):
            found[path] = path, Path("stdin" if path == STANDARD_STREAM else path.name)
            continue
        if path.is_dir():
            files, unreadable = find_files(path)
            files = [file for file in files if not is_result(file)]
            errors += unreadable
            if not files and not unreadable:
                errors.append(f"{path}: no images in this directory")
        elif not path.is_file():
            errors.append(f"{path}: no such file or directory")
            continue
        else:
            # A shell pattern such as *.png also matches the results of the previous run.
            is_in_output = path.resolve().is_relative_to(output_directory.resolve())
            is_earlier_result = len(inputs) > 1 and is_in_output and is_result(path)
            files, path = [] if is_earlier_result else [path], path.parent
        for file in files:
            found.setdefault(file.parent.resolve() / file.name, (file, file.relative_to(path)))
    if not found and not errors:
        errors.append("every input is a result of an earlier run")
    return disambiguate_names(dict(found.values())), errors


def _pair_markers(
    names: Mapping[Path, Path], path: Path, errors: list[str]
) -> dict[Path, Path | bytes]:
    """Return the markers of each image that has some. The others are appended to ``errors``."""
    by_name = find_label_maps(path, ".markers")
    marker_files = {file.resolve() for files in by_name.values() for file in files}
    # Markers and ground truth often lie beside their images.
    sources = [
        source
        for source in names
        if source.resolve() not in marker_files
        and not source.stem.endswith((".markers", ".labels"))
    ]
    if names and not sources:
        errors.append("every input is a marker file; name markers like a.markers.png for a.jpg")
    if not path.is_dir():
        contents = _read_if_stream(path)
        return dict.fromkeys(sources, path.absolute() if contents is None else contents)
    markers: dict[Path, Path | bytes] = {}
    for source in sources:
        try:
            if (name := match_image_name(names[source].as_posix(), by_name)) is None:
                raise ValueError(f"no markers of that name in {path}")
            markers[source] = get_only_file(by_name[name]).absolute()
        except ValueError as error:
            errors.append(f"{source}: {error}")
    return markers


def _read_if_stream(path: Path) -> bytes | None:
    if not is_stream(path):
        return None
    with open_input(path) as file:
        return file.read()


def _find_sample_photograph() -> Path:
    # Locating the package is much faster than importing it.
    package = find_spec("skimage")
    assert package and package.origin
    return Path(package.origin).parent / "data" / "astronaut.png"
