import os

import numpy as np
import pytest
import rasterio
import skimage.color
import skimage.data
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_lowrank._io.images import read_image

PHOTO = skimage.data.astronaut()[:256:4, 64:448:4].copy()
DEEP = PHOTO.astype(np.uint16) * 257
INFRARED = skimage.data.camera()[:256:4, 64:448:4]
HOLE = np.zeros(PHOTO.shape[:2], bool)
HOLE[5:20, 10:40] = True
ALPHA = np.uint8(255) * ~HOLE


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.tif"


def open_geotiff(path, bands, **options):
    dataset = rasterio.open(
        path, "w", "GTiff", *bands.shape[1::-1], bands.shape[2], dtype=bands.dtype,
        crs="EPSG:32633", transform=rasterio.Affine(10, 0, 5e5, 0, -10, 4e6), **options,
    )  # fmt: skip
    dataset.write(np.moveaxis(bands, 2, 0))
    return dataset


@pytest.mark.parametrize("fraction", [0.001, 0.3, 0.6, 0.97])
@pytest.mark.parametrize(
    ("values", "options"),
    [
        (PHOTO, {}),
        (PHOTO, {"compression": "lzw", "rowsperstrip": 8}),
        (PHOTO, {"compression": "jpeg", "rowsperstrip": 16}),
        (PHOTO, {"tile": (32, 32)}),
        (np.moveaxis(DEEP, 2, 0), {"imagej": True, "truncate": True}),
        (np.moveaxis(DEEP, 2, 0), {"imagej": True, "compression": "zlib"}),
        (np.moveaxis(DEEP, 2, 0), {"photometric": "minisblack", "ome": True}),
        (np.moveaxis(DEEP, 2, 0), {"photometric": "minisblack"}),
    ],
)
def test_a_truncated_file_is_an_error(path, values, options, fraction):
    tifffile.imwrite(path, values, **options)
    os.truncate(path, int(fraction * path.stat().st_size))
    with pytest.raises(OSError, match="truncated"):
        read_image(path)


def test_tiles_that_gdal_omits_are_nodata_and_not_damage(path):
    values = np.where(np.arange(96) < 32, -1, INFRARED.astype(np.int16))[..., None]
    tiles = {"tiled": True, "blockxsize": 32, "blockysize": 32, "sparse_ok": True}
    open_geotiff(path, values, nodata=-1, **tiles).close()
    assert_array_equal(read_image(path).image.invalid_mask, values[..., 0] < 0)


@pytest.mark.parametrize(
    ("dtype", "nodata"),
    [("f4", -9999), ("f4", np.nan), ("f4", -99.9), ("f4", np.finfo("f4").min), ("i2", -32768),
     ("u2", 0), ("u2", 65535), ("f8", -np.inf)],
)  # fmt: skip
@pytest.mark.parametrize("band_count", [1, 3])
def test_nodata_is_masked(path, dtype, nodata, band_count):
    bands = PHOTO[..., :band_count].astype(dtype) + 1
    bands[HOLE] = nodata
    open_geotiff(path, bands, nodata=nodata).close()
    assert_array_equal(read_image(path).image.invalid_mask, HOLE)


def test_nodata_in_one_band_masks_unless_it_could_be_a_measurement(path):
    for dtype, nodata, is_masked in (("f4", -9999, True), ("u1", 0, False), ("u1", 255, False)):
        bands = (PHOTO // 2 + 1).astype(dtype)
        bands[HOLE, 1] = nodata
        open_geotiff(path, bands, nodata=nodata).close()
        assert (read_image(path).image.invalid_mask is not None) == is_masked


def test_a_rounded_float_extreme_is_nodata(path):
    values = np.where(HOLE, np.finfo("f4").min, INFRARED).astype("f4")
    tifffile.imwrite(path, values, extratags=[(42113, "s", 0, "-3.40282e+38")])
    assert_array_equal(read_image(path).image.invalid_mask, HOLE)


@pytest.mark.parametrize("options", [{}, {"compress": "jpeg", "photometric": "ycbcr"}])
def test_an_internal_mask_beside_overviews(path, options):
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), open_geotiff(path, PHOTO, **options) as file:
        file.write_mask(ALPHA)
        file.build_overviews([2, 4])
    image = read_image(path).image
    assert_array_equal(image.invalid_mask, HOLE)
    assert abs(image.values.astype(int) - PHOTO).mean() < 10


@pytest.mark.parametrize("alpha_index", [3, 4])
def test_alpha_among_extra_bands(path, alpha_index):
    bands = np.dstack([PHOTO, INFRARED])
    kinds = ["unassalpha" if index == alpha_index else "unspecified" for index in (3, 4)]
    stored = np.insert(bands, alpha_index, ALPHA, axis=2)
    tifffile.imwrite(path, stored, photometric="rgb", extrasamples=kinds)
    image = read_image(path).image
    assert_array_equal(image.values, bands)
    assert_array_equal(image.invalid_mask, HOLE)


def test_a_measured_fourth_band_is_kept_although_gdal_tags_it_as_alpha(path):
    bands = np.dstack([PHOTO, INFRARED * ~HOLE])
    open_geotiff(path, bands).close()
    image = read_image(path).image
    assert_array_equal(image.values, bands)
    assert image.invalid_mask is None


@pytest.mark.parametrize(
    ("band_count", "channel_axis", "options"),
    [(2, 2, {}), (2, 0, {}), (2, 2, {"metadata": {"axes": "YXC"}}), (6, 2, {}), (1, 2, {}),
     (3, 0, {"photometric": "minisblack"})],
)  # fmt: skip
def test_bands_of_a_bare_array(path, band_count, channel_axis, options):
    bands = np.dstack([PHOTO, DEEP])[..., :band_count]
    tifffile.imwrite(path, np.moveaxis(bands, 2, channel_axis), **options)
    assert_array_equal(read_image(path).image.values, bands)


def test_two_slices_are_not_two_channels(path):
    tifffile.imwrite(path, np.stack([INFRARED] * 2), imagej=True, metadata={"axes": "ZYX"})
    with pytest.raises(ValueError, match="stack of 2 pages"):
        read_image(path)


APERIO = {"description": "Aperio Image Library v1\n96x64 |AppMag = 20", "metadata": None}


@pytest.mark.parametrize(
    "pages",
    [
        [(PHOTO, {}), (PHOTO[:7, :9], {"subfiletype": 1})],
        [(PHOTO[::4, ::4], {"subfiletype": 1, "metadata": None}), (PHOTO, {"metadata": None})],
        [(PHOTO, {"subifds": 1, "tile": (32, 32)}), (PHOTO[::2, ::2], {"subfiletype": 1})],
        [(PHOTO, {"metadata": None}), (PHOTO[::2, ::2], {"metadata": None})],
        [(PHOTO, {}), (PHOTO[::4, ::4], {})],
        [(PHOTO, {}), (PHOTO[:7, :9], {"metadata": {"name": "thumbnail"}})],
        [(PHOTO, {"tile": (32, 32), **APERIO}), (PHOTO[::4, ::4], APERIO),
         (PHOTO[::2, ::2], {"tile": (32, 32), **APERIO})],
    ],
)  # fmt: skip
def test_overviews_and_thumbnails_are_not_pages(path, pages):
    with tifffile.TiffWriter(path) as tiff:
        for values, options in pages:
            tiff.write(values, **options)
    assert_array_equal(read_image(path).image.values, PHOTO)


@pytest.mark.parametrize("metadata", [None, {}])
@pytest.mark.parametrize("second", [PHOTO[::-2, ::2], PHOTO[:7, :9], INFRARED])
def test_a_second_image_is_a_page_even_if_it_is_smaller(path, second, metadata):
    with tifffile.TiffWriter(path) as tiff:
        tiff.write(PHOTO, metadata=metadata)
        tiff.write(second, metadata=metadata)
    with pytest.raises(ValueError, match="2 pages"):
        read_image(path)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4"])
def test_min_is_white_keeps_its_values(path, dtype):
    tifffile.imwrite(path, INFRARED.astype(dtype), photometric="miniswhite")
    assert_array_equal(read_image(path).image.values[..., 0], INFRARED.astype(dtype), strict=True)


def test_a_16_bit_palette(path):
    colormap = np.random.default_rng(0).integers(65536, size=(3, 65536), dtype="u2")
    tifffile.imwrite(path, DEEP[..., 0], photometric="palette", colormap=colormap)
    assert_array_equal(read_image(path).image.values, colormap.T[DEEP[..., 0]])


@pytest.mark.parametrize("rgb", [PHOTO, DEEP])
def test_cmyk_with_alpha(path, rgb):
    stored = np.dstack([~rgb, np.zeros_like(ALPHA), ALPHA])
    tifffile.imwrite(path, stored, photometric="separated", extrasamples=["unassalpha"])
    image = read_image(path).image
    assert_array_equal(image.values, rgb, strict=True)
    assert_array_equal(image.invalid_mask, HOLE)


def test_16_bit_lab(path):
    lab = np.rint(skimage.color.rgb2lab(PHOTO) * [655.35, 256, 256]).astype(int).astype("u2")
    tifffile.imwrite(path, lab, photometric="cielab")
    assert_allclose(read_image(path).image.values / 257, PHOTO, atol=0.5)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [(INFRARED, {"photometric": "cfa"}, "CFA"), (INFRARED.astype("c8"), {}, "complex64")],
)
def test_what_is_unsupported_is_named(path, values, options, message):
    tifffile.imwrite(path, values, **options)
    with pytest.raises(ValueError, match=f"{message} .* not supported"):
        read_image(path)
