"""Region outlines as GeoJSON."""

import json
import warnings
from collections.abc import Mapping

import numpy as np
import shapely

from .._utils.typing import IndexArray
from .georeference import Georeference

_WGS84_CODE = 4326


def encode_geojson(
    labels: IndexArray,
    properties: Mapping[int, Mapping[str, object]],
    georeference: Georeference | None,
) -> bytes:
    """Return a feature for each label above 0, whose outline follows the pixel edges exactly."""
    values, outlines = _trace_outlines(labels)
    collection: dict[str, object] = {"type": "FeatureCollection"}
    if georeference and (matrix := georeference.transform) is not None:
        outlines = shapely.transform(outlines, lambda xy: xy @ matrix[:, :2].T + matrix[:, 2])
        if (code := georeference.epsg_code) is None:
            warnings.warn(
                "the coordinate system has no EPSG code; assign the image's to the GeoJSON layer",
                stacklevel=1,
            )
        elif code != _WGS84_CODE:
            name = f"urn:ogc:def:crs:EPSG::{code}"
            collection["crs"] = {"type": "name", "properties": {"name": name}}
    elif georeference:
        warnings.warn(
            "the image is georeferenced by control points, so its GeoJSON is in pixel coordinates",
            stacklevel=1,
        )
    geometries = shapely.to_geojson(shapely.orient_polygons(outlines))
    collection["features"] = [
        {"type": "Feature", "geometry": json.loads(geometry), "properties": properties[label]}
        for label, geometry in zip(values.tolist(), geometries, strict=True)
    ]
    return json.dumps(collection, separators=(",", ":"), allow_nan=False).encode()


def _trace_outlines(labels: IndexArray) -> tuple[IndexArray, np.ndarray]:
    """Return the labels above 0, and a Polygon or MultiPolygon in (column, row) for each."""
    padded = np.pad(labels, 1)
    segments = [_find_horizontal_edges(padded), _find_horizontal_edges(padded.T)[..., ::-1]]
    faces = shapely.get_parts(shapely.polygonize(shapely.linestrings(np.concatenate(segments))))
    columns, rows = shapely.get_coordinates(shapely.point_on_surface(faces)).astype(np.intp).T
    face_labels = labels[rows, columns]
    order = np.argsort(face_labels, kind="stable")[np.count_nonzero(face_labels == 0) :]
    values, indices, counts = np.unique(face_labels[order], return_inverse=True, return_counts=True)
    if not len(values):
        return values, faces[:0]
    outlines = shapely.multipolygons(faces[order], indices=indices)
    return values, np.where(counts == 1, shapely.get_geometry(outlines, 0), outlines)


def _find_horizontal_edges(padded: IndexArray) -> IndexArray:
    """Return the end points, (edges, 2, 2), of each straight border between one pair of labels."""
    rows, columns = np.nonzero(padded[:-1] != padded[1:])
    keys = [columns - np.arange(len(rows)), rows, padded[rows, columns], padded[rows + 1, columns]]
    starts = np.flatnonzero(np.diff(keys, prepend=-1).any(axis=0))
    ends = np.append(starts[1:], len(rows))[: len(starts)] - 1
    end_points = [[columns[starts] - 1, rows[starts]], [columns[ends], rows[ends]]]
    return np.moveaxis(np.array(end_points), 2, 0)
