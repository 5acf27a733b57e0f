"""Encoding the result files of one image."""

import io
from collections.abc import Collection

import numpy as np
from PIL import Image

from .. import render
from .._core.region_statistics import Regions, measure_regions
from .._io.image_file import ImageFile, invert_values
from .._io.label_maps import MAX_PNG_LABEL, encode_label_png, encode_label_tiff, encode_png
from .._io.spreadsheet import encode_csv
from .._utils.typing import ByteImage, IndexArray
from ._arguments import OUTPUT_SUFFIXES

_GEOREFERENCED_SUFFIX = ".labels.tif"
_MAX_JPEG_SIDE = 65_500


def get_output_name(suffix: str) -> str:
    """Return the name in ``--write`` of the result with this suffix, or "" if there is none."""
    names = {suffix: name for name, suffix in OUTPUT_SUFFIXES.items()}
    return "labels" if suffix == _GEOREFERENCED_SUFFIX else names.get(suffix, "")


def encode_outputs(
    outputs: Collection[str], name: str, image_file: ImageFile, labels: IndexArray
) -> dict[str, bytes]:
    """Return the contents of each file by suffix. The overlay is drawn on the image in place."""
    contents = {}
    if "labels" in outputs:
        fits_png = labels.max() <= MAX_PNG_LABEL
        if fits_png:
            contents[OUTPUT_SUFFIXES["labels"]] = encode_label_png(labels)
        if image_file.georeference or not fits_png:
            contents[_GEOREFERENCED_SUFFIX] = encode_label_tiff(labels, image_file.georeference)
    if {"regions", "mean", "geojson"} & set(outputs):
        regions = measure_regions(image_file.image.values, labels)
    if "regions" in outputs:
        header, rows = _tabulate_regions(regions)
        table = encode_csv(["file", *header], ([name, *row] for row in rows))
        contents[OUTPUT_SUFFIXES["regions"]] = table
    if "geojson" in outputs:
        contents[OUTPUT_SUFFIXES["geojson"]] = _encode_outlines(labels, regions, image_file)
    if {"mean", "overlay"} & set(outputs):
        display_image = image_file.to_display_image()
    if "mean" in outputs:
        means = regions.means
        if image_file.is_inverted:
            means = invert_values(np.zeros(1, display_image.values.dtype)).astype(float) - means
        palette = render.compute_region_palette(display_image, means)
        contents[OUTPUT_SUFFIXES["mean"]] = encode_png(_paint_regions(labels, palette))
    if "overlay" in outputs:
        step = 1 + (max(labels.shape) - 1) // _MAX_JPEG_SIDE
        is_rgb = display_image.band_count == 3 and display_image.values.dtype == np.uint8
        rgb = (display_image.values if is_rgb else render.to_rgb(display_image))[::step, ::step]
        overlay = render.overlay_borders(rgb, labels[::step, ::step], copy=False)
        buffer = io.BytesIO()
        Image.fromarray(overlay).save(buffer, "JPEG", quality=85, subsampling=0)
        contents[OUTPUT_SUFFIXES["overlay"]] = buffer.getvalue()
    return contents


def _tabulate_regions(regions: Regions) -> tuple[list[str], list[list[float]]]:
    mean_names = [f"mean_{band}" for band in range(regions.means.shape[1])]
    rows = [
        [label, area, *centroid, *means]
        for label, (area, centroid, means) in enumerate(
            zip(*(column.tolist() for column in regions), strict=True)
        )
        if label > 0 and area > 0
    ]
    return ["label", "area", "centroid_row", "centroid_column", *mean_names], rows


def _encode_outlines(labels: IndexArray, regions: Regions, image_file: ImageFile) -> bytes:
    from .._io.geojson import encode_geojson

    header, rows = _tabulate_regions(regions)
    # QuPath reads objectType and name; a GIS shows the other properties as attributes.
    properties = {
        int(row[0]): {
            "objectType": "annotation",
            "name": str(row[0]),
            **dict(zip(header, row, strict=True)),
        }
        for row in rows
    }
    return encode_geojson(labels, properties, image_file.georeference)


def _paint_regions(labels: IndexArray, palette: ByteImage) -> Image.Image:
    if len(palette) > 256:
        return Image.fromarray(palette[labels])
    image = Image.fromarray(labels.astype(np.uint8))
    image.putpalette(palette.tobytes())
    return image
