"""The results of a GeoTIFF, as GDAL reads them."""

import json
from pathlib import Path

import numpy as np
import pytest
import rasterio
import rasterio.features
import skimage.data
from numpy.testing import assert_array_equal
from rasterio.control import GroundControlPoint
from skimage.io import imread

NORTH_UP = rasterio.Affine(10, 0, 5e5, 0, -10, 4e6)
CUSTOM_CRS = "+proj=laea +lat_0=45 +lon_0=12 +datum=WGS84"


def write_geotiff(area_or_point="Area", **options):
    heights = skimage.data.camera()[::8, ::6].astype(np.float32)
    heights[:, :10] = -9999
    with rasterio.open(
        "a.tif", "w", "GTiff", *heights.shape[::-1], 1, dtype="float32", nodata=-9999, **options
    ) as dataset:
        dataset.write(heights, 1)
        dataset.update_tags(AREA_OR_POINT=area_or_point)


@pytest.mark.parametrize(
    ("crs", "transform", "area_or_point", "crs_name"),
    [
        ("EPSG:32633", NORTH_UP, "Area", "urn:ogc:def:crs:EPSG::32633"),
        (
            "EPSG:32633",
            NORTH_UP @ rasterio.Affine.rotation(30),
            "Point",
            "urn:ogc:def:crs:EPSG::32633",
        ),
        ("EPSG:4326", rasterio.Affine(1e-4, 0, 15, 0, -1e-4, 50), "Point", None),
        (CUSTOM_CRS, NORTH_UP, "Area", None),
    ],
)
def test_labels_and_outlines_lie_on_the_image(run_command, crs, transform, area_or_point, crs_name):
    write_geotiff(area_or_point, crs=crs, transform=transform)
    result = run_command("segment", "a.tif", "--write", "labels,geojson")
    assert result.status == 0 and ("no EPSG code" in result.err) == (crs == CUSTOM_CRS)
    labels = imread("segmented/a.labels.png")
    assert not labels[:, :10].any() and labels[:, 10:].all()
    with rasterio.open("a.tif") as image, rasterio.open("segmented/a.labels.tif") as output:
        assert (output.crs, output.transform, output.nodata) == (image.crs, image.transform, 0)
        assert_array_equal(output.read(1), labels)

    collection = json.loads(Path("segmented/a.regions.geojson").read_text())
    assert collection.get("crs", {}).get("properties", {}).get("name") == crs_name
    shapes = [(item["geometry"], item["properties"]["label"]) for item in collection["features"]]
    # On a finer grid, so that a shift of half a pixel shows.
    fine_labels = np.kron(labels, np.ones((4, 4), int))
    fine_transform = transform @ rasterio.Affine.scale(1 / 4)
    painted = rasterio.features.rasterize(shapes, fine_labels.shape, transform=fine_transform)
    assert_array_equal(painted, fine_labels)


def test_control_points_are_copied(run_command):
    points = [GroundControlPoint(row, column, column, -row) for row, column in np.eye(3, 2) * 9]
    write_geotiff(crs="EPSG:32633", gcps=points)
    assert run_command("segment", "a.tif").status == 0
    with rasterio.open("segmented/a.labels.tif") as output:
        assert [(point.x, point.y) for point in output.gcps[0]] == [(0, -9), (9, 0), (0, 0)]


def test_the_two_label_files_count_as_one(run_command, save_image):
    write_geotiff(crs="EPSG:32633", transform=NORTH_UP)
    run_command("segment", "a.tif")
    save_image("truth/a.png", imread("segmented/a.labels.png"))
    assert run_command("evaluate", "segmented", "truth").status == 0
    Path("segmented/a.labels.tif").unlink()
    assert "Segmented 1 image" in run_command("segment", "a.tif").err
