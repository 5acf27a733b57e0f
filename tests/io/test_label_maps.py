import io
import json

import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from PIL import Image

from sklearn_lowrank._io.atomic import write_atomically
from sklearn_lowrank._io.geojson import encode_geojson
from sklearn_lowrank._io.label_maps import (
    decode_markers,
    encode_label_png,
    encode_label_tiff,
    encode_png,
    read_label_map,
)


@pytest.mark.parametrize(
    ("encode", "largest"),
    [(encode_label_png, 65_535), (lambda labels: encode_label_tiff(labels, None), 65_536)],
)
def test_label_maps_round_trip(tmp_path, encode, largest):
    labels = np.arange(largest - 11, largest + 1, dtype=np.int32).reshape(3, 4)
    (tmp_path / "a").write_bytes(encode(labels))
    with Image.open(tmp_path / "a") as image:
        assert_array_equal(image, labels)
    assert_array_equal(read_label_map(tmp_path / "a"), labels)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_each_color_or_palette_index_is_a_label(tmp_path, name):
    Image.fromarray(np.uint8([[[1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 0, 0]]])).save(tmp_path / name)
    labels = read_label_map(tmp_path / name)[0]
    assert labels[0] == labels[3] and len(set(labels)) == 3
    indexed = Image.fromarray(np.uint8([[0, 1, 2]]))
    indexed.putpalette([9] * 9)
    indexed.save(tmp_path / name)
    assert read_label_map(tmp_path / name).tolist() == [[0, 1, 2]]


@pytest.mark.parametrize(
    ("pixels", "expected"),
    [
        ([0, 0, 7, 255], [0, 0, 7, 255]),
        ([[0] * 3, [0] * 3, [7] * 3, [9] * 3], [0, 0, 7, 9]),
        ([[0, 0, 0], [0, 0, 0], [255, 0, 0], [0, 0, 255]], [0, 0, 2, 1]),
        ([[255] * 3, [255] * 3, [255, 0, 0], [0, 0, 0]], [0, 0, 2, 1]),
        ([[9, 9, 0, 0], [0, 0, 0, 0], [255, 0, 0, 40], [0, 0, 0, 255]], [0, 0, 2, 1]),
        ([[0, 0], [9, 0], [255, 255], [0, 255]], [0, 0, 2, 1]),
    ],
)
def test_markers_as_editors_save_them(pixels, expected):
    file = io.BytesIO(encode_png(Image.fromarray(np.uint8([pixels]))))
    assert decode_markers(file).tolist() == [expected]


@pytest.mark.parametrize(
    ("pixels", "message"),
    [([1, 2], "every pixel"), ([[0, 0, n] for n in range(40)], "39 colors")],
)
def test_markers_without_a_background_or_with_antialiasing_are_refused(pixels, message):
    with pytest.raises(ValueError, match=message):
        decode_markers(io.BytesIO(encode_png(Image.fromarray(np.uint8([pixels])))))


@given(
    arrays(np.int32, array_shapes(min_dims=2, max_dims=2, max_side=9), elements=st.integers(0, 3))
)
def test_outlines_are_valid_and_cover_exactly_their_pixels(labels):
    properties = {label: {"label": label} for label in range(4)}
    features = json.loads(encode_geojson(labels, properties, None))["features"]
    rows, columns = np.indices(labels.shape) + 0.5
    assert len(features) == len(set(labels.ravel()) - {0})
    for feature in features:
        outline = shapely.geometry.shape(feature["geometry"])
        expected = labels == feature["properties"]["label"]
        assert outline.is_valid and outline.area == expected.sum()
        assert_array_equal(shapely.contains_xy(outline, columns, rows), expected)


def test_a_region_inside_another_is_a_hole():
    labels = np.pad([[2]], 1, constant_values=1)
    outer, inner = json.loads(encode_geojson(labels, {1: {}, 2: {}}, None))["features"]
    assert outer["geometry"]["type"] == "Polygon"
    shell, hole = map(shapely.LinearRing, outer["geometry"]["coordinates"])
    assert shell.is_ccw and hole.equals(shapely.LinearRing(inner["geometry"]["coordinates"][0]))


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), write_atomically(tmp_path / "a") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]
