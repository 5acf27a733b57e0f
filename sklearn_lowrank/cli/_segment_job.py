"""Bringing the results of one image up to date."""

import hashlib
import io
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import sklearn_lowrank

from .._core.masked_image import MaskedImage
from .._io.images import decode_image
from .._io.label_maps import decode_markers
from .._utils.typing import IndexArray
from ._arguments import OUTPUT_SUFFIXES
from ._console import format_error
from ._manifest import (
    Manifest,
    check_replaceable,
    commit_results,
    compute_package_checksum,
    read_manifest,
    verify_results,
)
from ._segment_outputs import encode_outputs, get_output_name

type Status = Literal["computed", "current", "failed"]


class Job(NamedTuple):
    source: Path
    name: str
    stem: Path
    settings: Mapping[str, object]
    outputs: tuple[str, ...]
    contents: bytes | None = None  # Of a pipe, which a worker cannot open.
    markers: Path | bytes | None = None


class Outcome(NamedTuple):
    status: Status
    messages: list[str]


class BatchError(OSError):
    """A failure that every image would repeat, such as a model that cannot be downloaded."""


def run_job(job: Job) -> Outcome:
    """Report an image's own failure in the outcome, so that the batch continues."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            status = _update_results(job)
        except BatchError:
            raise
        except Exception as error:
            return Outcome("failed", [f"error: {format_error(error, job.source)}"])
    return Outcome(status, [f"warning: {job.source}: {warning.message}" for warning in caught])


def _update_results(job: Job) -> Status:
    previous = read_manifest(job.stem)
    verified = verify_results(job.stem, previous)
    marker_bytes = job.markers.read_bytes() if isinstance(job.markers, Path) else job.markers
    settings = dict(job.settings)
    channel_axis = settings.pop("channel_axis", None)
    assert isinstance(channel_axis, int | None)
    with _open_source(job) as file:
        # With nothing to resume, decoding comes first and refuses an oversized image at once.
        image_file = None if verified else decode_image(file, channel_axis)
        file.seek(0)
        request = {
            "contents": hashlib.file_digest(file, "sha256").hexdigest(),
            "name": job.name,
            "settings": job.settings,
            "markers": None if marker_bytes is None else hashlib.sha256(marker_bytes).hexdigest(),
        }
        manifest = Manifest(
            source=str(job.source),
            relative_source=_get_relative_source(job),
            job_fingerprint={
                **request,
                "version": sklearn_lowrank.__version__,
                "package": compute_package_checksum(),
            },
        )
        if verified and not _is_same_image(previous, manifest):
            raise FileExistsError(
                f"{job.stem}.* are the results of {previous.source}; choose another --out"
            )
        listed = [suffix for suffix in previous.checksums if get_output_name(suffix) in job.outputs]
        if (
            previous.job_fingerprint == manifest.job_fingerprint
            and set(job.outputs) <= set(map(get_output_name, listed))
            and all(verified.get(suffix) == previous.checksums[suffix] for suffix in listed)
            and verified.items() <= previous.checksums.items()
        ):
            return "current"
        outputs = set(job.outputs)
        # Results of other settings must not stay beside the new ones; those of the same must.
        if all(previous.job_fingerprint.get(key) == value for key, value in request.items()):
            outputs |= set(map(get_output_name, verified))
        check_replaceable(job.stem, map(OUTPUT_SUFFIXES.__getitem__, job.outputs), verified)
        image_file = image_file or decode_image(file, channel_axis)
    if marker_bytes is not None:
        settings["markers"] = _decode_markers(job, marker_bytes)
    labels = _segment_image(image_file.image, settings)
    commit_results(job.stem, encode_outputs(outputs, job.name, image_file, labels), manifest)
    return "computed"


@contextmanager
def _open_source(job: Job) -> Iterator[io.BytesIO | io.BufferedReader]:
    """Open the image once, for both its checksum and its pixels."""
    if job.contents is not None:
        yield io.BytesIO(job.contents)
        return
    with job.source.open("rb") as file:
        modification_time = os.fstat(file.fileno()).st_mtime_ns
        yield file
        if os.fstat(file.fileno()).st_mtime_ns != modification_time:
            raise OSError("the file changed while it was being read")


def _get_relative_source(job: Job) -> str:
    is_same_drive = job.source.drive == job.stem.drive
    return os.path.relpath(job.source, job.stem.parent) if is_same_drive else ""


def _is_same_image(previous: Manifest, current: Manifest) -> bool:
    """Whether two manifests are for one image, which may have been either edited or moved."""
    return (
        previous.job_fingerprint.get("contents") == current.job_fingerprint["contents"]
        or Path(previous.source).resolve() == Path(current.source).resolve()
        or previous.source == current.source
        or previous.relative_source == current.relative_source != ""
    )


def _decode_markers(job: Job, contents: bytes) -> IndexArray:
    try:
        return decode_markers(io.BytesIO(contents))
    except (OSError, ValueError) as error:
        name = job.markers if isinstance(job.markers, Path) else "--markers"
        raise ValueError(f"{name}: {error}") from error


def _segment_image(image: MaskedImage, settings: Mapping[str, object]) -> IndexArray:
    from ._compiling import announce_compilation

    with announce_compilation():
        try:
            return sklearn_lowrank.segment(image, **settings)  # type: ignore[arg-type]
        except (ImportError, OSError) as error:
            raise BatchError(format_error(error)) from error
