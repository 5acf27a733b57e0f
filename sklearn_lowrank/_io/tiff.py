"""TIFF files: finding the one image among the pages, with its bands and its mask."""

import logging
import math
import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
from PIL import ExifTags, Image
from tifffile import (
    COMPRESSION,
    EXTRASAMPLE,
    PHOTOMETRIC,
    TiffFile,
    TiffFileError,
    TiffPage,
    TiffPageSeries,
)

from .._core.alpha import is_alpha_band
from .._core.masked_image import MaskedImage, apply_orientation, is_channels_last
from .._utils.typing import Mask, NumericArray
from .georeference import GDAL_NODATA_TAG, read_georeference
from .image_file import ImageFile, check_image_size
from .tiff_colors import convert_to_rgb

_AUXILIARY_NAME = re.compile(r"thumbnail|label|macro|overview|preview", re.IGNORECASE)
_DAMAGE_MESSAGE = re.compile(r"corrupted file|but file contains|series expected|no pages")
_ALPHA_SAMPLES = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_MIN_OVERVIEW_CORRELATION = 0.9


def read_tiff(file: IO[bytes], channel_axis: int | None, keep_palette: bool) -> ImageFile:
    with _report_damage(), TiffFile(file) as tiff:
        all_series = [level for series in tiff.series for level in series.levels]
        images = [series for series in all_series if not series.keyframe.is_mask]
        if not images:
            raise OSError("the TIFF file is damaged or truncated")
        series = max(images, key=lambda series: _count_pixels(series.keyframe))
        page = series.keyframe
        row_axis, column_axis = _find_spatial_axes(series, channel_axis)
        shape = series.shape[row_axis], series.shape[column_axis]
        check_image_size(*shape, series.size // math.prod(shape))
        other_images = [
            other for other in images if other is not series and not _is_auxiliary(other, series)
        ]
        if any(_count_pixels(other.keyframe) == _count_pixels(page) for other in other_images):
            raise _create_stack_error(1 + len(other_images))

        bands = np.moveaxis(_decode_series(series, file), [row_axis, column_axis], [0, 1])
        bands = bands.reshape(*shape, -1)
        if not all(_is_overview(other, bands) for other in other_images):
            raise _create_stack_error(1 + len(other_images))
        bands, masks = _split_alpha(bands, page)
        masks += _find_nodata(bands, page)
        masks += [
            ~mask.asarray().astype(bool).reshape(*shape, -1).all(axis=2)
            for mask in tiff.pages
            if isinstance(mask, TiffPage) and mask.is_mask and mask.shape[:2] == shape
        ]
        if not (keep_palette and page.photometric == PHOTOMETRIC.PALETTE):
            bands = convert_to_rgb(bands, page)
        georeference = read_georeference(page)
        # A GIS ignores the orientation, and the georeference describes the stored pixels.
        orientation = 1 if georeference else page.tags.valueof("Orientation", 1)
    mask = apply_orientation(np.logical_or.reduce(masks), orientation) if masks else None
    image = MaskedImage.from_bands(apply_orientation(bands, orientation), mask)
    return ImageFile(image, georeference, page.photometric == PHOTOMETRIC.MINISWHITE)


@contextmanager
def _report_damage() -> Iterator[None]:
    """Turn tifffile's log into an error or warnings. It logs damage, and fills in zeros."""
    records: list[logging.LogRecord] = []
    thread_id = threading.get_ident()

    def capture_record(record: logging.LogRecord) -> bool:
        # Its decoder threads are anonymous, so their records count for every read in progress.
        is_decoder = (record.threadName or "").startswith("ThreadPoolExecutor")
        if is_ours := record.thread == thread_id or is_decoder:
            records.append(record)
        return not is_ours

    logger = logging.getLogger("tifffile")
    logger.addFilter(capture_record)
    try:
        yield
    except TiffFileError as error:
        raise OSError(f"the TIFF file is damaged or truncated: {error}") from error
    finally:
        logger.removeFilter(capture_record)
        messages = [re.sub(r"^<.*?> ", "", record.getMessage()) for record in records]
        for record, message in zip(records, messages, strict=True):
            if record.levelno >= logging.ERROR or _DAMAGE_MESSAGE.search(message):
                raise OSError(f"the TIFF file is damaged or truncated: {message}")
    for message in dict.fromkeys(messages):
        if "GDAL_NODATA" not in message:  # _find_nodata parses that tag more tolerantly.
            warnings.warn(message, stacklevel=1)


def _count_pixels(page: TiffPage) -> int:
    return int(page.imagelength * page.imagewidth)


def _create_stack_error(page_count: int, remedy: str = "") -> ValueError:
    return ValueError(f"is a stack of {page_count} pages; save each as a file of its own{remedy}")


def _find_spatial_axes(series: TiffPageSeries, channel_axis: int | None) -> tuple[int, int]:
    """Return the axes of rows and columns, if all the others hold bands."""
    axes, shape = series.axes, series.shape
    spatial_axes = (axes.index("Y"), axes.index("X")) if {"Y", "X"} <= set(axes) else (0, 1)
    other_axes = [axis for axis, size in enumerate(shape) if axis not in spatial_axes and size > 1]
    stack_axes = [axis for axis in other_axes if axes[axis] not in "CSE"]
    # tifffile.imwrite records the shape of an array, but not what its axes mean.
    is_bare_array = series.kind == "shaped" and axes in ("QYX", "SYX", "YXS", "YXQ")
    if len(shape) == 3 and channel_axis is not None and (stack_axes or is_bare_array):
        rows, columns = (axis for axis in range(3) if axis != channel_axis % 3)
        return rows, columns
    if not stack_axes:
        return spatial_axes
    if is_bare_array and (axes == "YXQ" or is_channels_last(shape)):
        return 0, 1
    if is_bare_array and shape[0] <= 4:
        return 1, 2
    remedy = f", or give --channel-axis if one axis of {shape} holds bands" * (len(shape) == 3)
    raise _create_stack_error(math.prod(shape[axis] for axis in stack_axes), remedy)


def _is_auxiliary(other: TiffPageSeries, series: TiffPageSeries) -> bool:
    """Whether the file marks ``other`` as a thumbnail, a slide's label or a pyramid level."""
    is_level = series.kind not in ("generic", "shaped") and any(
        other is level for level in series.levels
    )
    return is_level or other.keyframe.is_reduced or bool(_AUXILIARY_NAME.search(other.name))


def _is_overview(other: TiffPageSeries, bands: NumericArray) -> bool:
    """Whether an unmarked, smaller page shows the same image."""
    page = other.keyframe
    scale = page.imagewidth / bands.shape[1]
    if len(other) > 1 or abs(scale * bands.shape[0] - page.imagelength) > 1 + 1 / bands.shape[1]:
        return False
    smaller = np.moveaxis(page.asarray(), [page.axes.index(axis) for axis in "YX"], [0, 1])
    thumbnails = []
    for values in (bands, np.atleast_3d(smaller)):
        step = max(1, min(values.shape[:2]) // 256)
        gray = np.nan_to_num(values[::step, ::step, :3].mean(axis=2, dtype=np.float32))
        thumbnails.append(
            np.asarray(Image.fromarray(gray).resize((8, 8), Image.Resampling.BOX)).ravel()
        )
    with np.errstate(invalid="ignore", divide="ignore"):
        return bool(np.corrcoef(thumbnails)[0, 1] > _MIN_OVERVIEW_CORRELATION)


def _decode_series(series: TiffPageSeries, file: IO[bytes]) -> NumericArray:
    for page in series:
        segments = [] if page is None else zip(page.dataoffsets, page.databytecounts, strict=False)
        if page is None or max(map(sum, segments), default=0) > page.parent.filehandle.size:
            raise OSError("the TIFF file is truncated: its pixel data run past the end of the file")
    keyframe = series.keyframe
    if keyframe.dtype is None or keyframe.dtype.kind not in "biuf":
        raise ValueError(f"TIFF samples of type {keyframe.dtype} are not supported")
    if keyframe.photometric == PHOTOMETRIC.YCBCR and keyframe.compression != COMPRESSION.JPEG:
        # tifffile converts YCbCr only inside JPEG, and does not undo subsampling outside it.
        with Image.open(file) as image:
            image.getexif().pop(ExifTags.Base.Orientation, None)  # The caller applies it.
            return np.asarray(image.convert("RGB"))
    return np.asarray(series.asarray())


def _split_alpha(bands: NumericArray, page: TiffPage) -> tuple[NumericArray, list[Mask]]:
    if bands.shape[2] != page.samplesperpixel:
        return bands, []
    first_extra = bands.shape[2] - len(page.extrasamples)
    indices = [
        index for index, kind in enumerate(page.extrasamples, first_extra) if kind in _ALPHA_SAMPLES
    ]
    # By default, tifffile and GDAL tag the last of any four bands as alpha.
    is_default_tag = first_extra == 3 and tuple(page.extrasamples) == (EXTRASAMPLE.UNASSALPHA,)
    if not indices or (is_default_tag and not is_alpha_band(bands)):
        return bands, []
    masks = [bands[..., index] == 0 for index in indices]
    if indices == [bands.shape[2] - 1]:
        return bands[..., :-1], masks
    return np.delete(bands, indices, axis=2), masks


def _find_nodata(bands: NumericArray, page: TiffPage) -> list[Mask]:
    text = page.tags.valueof(GDAL_NODATA_TAG)
    if not text:
        return []
    nodata = float(text.replace(",", "."))
    if bands.dtype.kind == "f":
        # The extremes of a float type are often written with only six digits.
        limit = float(np.finfo(bands.dtype.name).max)
        if math.isclose(abs(nodata), limit, rel_tol=1e-5):
            extreme = bands <= -0.9999 * limit if nodata < 0 else bands >= 0.9999 * limit
            return [extreme.any(axis=2)]
    with np.errstate(over="ignore"):
        is_nodata = bands == nodata
    # In a single band, 0 and any 8-bit value also occur as measurements, such as in pure red.
    is_plausible = nodata == 0 or bands.dtype.itemsize == 1
    return [is_nodata.all(axis=2) if is_plausible else is_nodata.any(axis=2)]
