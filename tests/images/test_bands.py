"""Images of any number of bands, and telling a fourth band from alpha."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage
from skimage import data, draw

from sklearn_lowrank import AMRSuperpixels, segment
from sklearn_lowrank._core.masked_image import as_masked_image
from sklearn_lowrank.metrics import clustering_accuracy


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int32, np.float32])
def test_a_fourth_band_is_used_and_its_zeros_are_data(dtype):
    truth = np.zeros((120, 120), int)
    truth[:, 60:], truth[:30] = 1, 2
    image = np.random.default_rng(0).normal(60, 2, (120, 120, 4))
    image[..., 3] = np.choose(truth, [image[..., 3], image[..., 3] + 150, 0])
    labels = segment(image.astype(dtype))
    assert labels.min() == 1
    assert clustering_accuracy(truth, labels) > 0.99


@pytest.mark.parametrize("band_count", [2, 4, 5, 6, 7])
@pytest.mark.parametrize("max_side", [512, 128])
def test_each_stain_is_found_whatever_its_units(band_count, max_side):
    truth = np.zeros((160, 320), int)
    image = np.random.default_rng(0).normal(100, 5, (*truth.shape, band_count))
    for band in range(band_count):
        disk = draw.disk((40 + 80 * (band // 4), 40 + 80 * (band % 4)), 26)
        truth[disk] = band + 1
        image[(*disk, band)] += 30_000 if band == 0 else 200
    assert clustering_accuracy(truth, segment(image, max_side=max_side)) > 0.98


def test_a_band_of_noise_alone_is_not_stretched():
    image = np.random.default_rng(0).normal(0, 1, (100, 100, 2))
    image[:, 50:, 0] += 1000
    [record] = AMRSuperpixels().transform([image])
    assert np.ptp(record.pixels[..., 0]) == 255
    assert 3 < record.pixels[..., 1].std() < 8


def test_an_object_in_infrared_alone_is_found_in_a_photograph():
    is_object = np.zeros((400, 600), bool)
    is_object[draw.disk((320, 80), 25)] = True
    infrared = np.random.default_rng(0).normal(100, 3, is_object.shape) + 100 * is_object
    labels = segment(np.dstack([data.coffee(), infrared.astype(np.uint8)]))
    assert np.count_nonzero((labels == labels[320, 80]) != is_object) < 0.1 * is_object.sum()
    assert labels.max() > 5


def make_alpha_channels(shape):
    rows, columns = np.indices(shape)
    radius = np.hypot(rows - 60, columns - 70)
    return {
        "cutout": 1.0 * (radius < 40),
        "feathered": ndimage.gaussian_filter(1.0 * (radius < 40), 3).round(2),
        "vignette": (1 - radius / 60).clip(0),
        "translucent part": np.select([radius < 30, radius < 50], [1, 0.5]),
    }


@pytest.mark.parametrize("name", make_alpha_channels((1, 1)))
@pytest.mark.parametrize(("dtype", "opaque"), [("u1", 255), ("u2", 65535), ("f4", 1), ("i8", 255)])
def test_opacity_is_a_mask_unless_channel_axis_is_given(photo, name, dtype, opaque):
    alpha = make_alpha_channels(photo.shape[:2])[name]
    rgba = (np.dstack([photo / 255, alpha]) * opaque).astype(dtype)
    image = as_masked_image(rgba)
    assert image.band_count == 3
    assert_array_equal(image.invalid_mask, rgba[..., 3] == 0)
    assert as_masked_image(rgba, -1).band_count == 4
    assert as_masked_image(rgba, -1).invalid_mask is None


def test_a_uniformly_translucent_layer_is_alpha(photo):
    alpha = make_alpha_channels(photo.shape[:2])["cutout"]
    for rgba in (np.dstack([photo, 128 * alpha]).astype("u1"), np.dstack([photo / 255, alpha / 2])):
        assert_array_equal(as_masked_image(rgba).invalid_mask, alpha == 0)


@pytest.mark.parametrize("gain", [1, 1.5, 3])
def test_a_measured_band_that_saturates_at_both_ends_is_not_alpha(photo, gain):
    infrared = (gain * (data.gravel()[:128, :150] - 100.0) * 2 + 60).clip(0, 255).astype(np.uint8)
    assert (infrared.min(), infrared.max()) == (0, 255)
    assert as_masked_image(np.dstack([photo, infrared])).band_count == 4


def test_a_band_of_nan_is_named(photo):
    with pytest.raises(ValueError, match=r"bands \[3\] hold only NaN"):
        segment(np.dstack([photo, np.full(photo.shape[:2], np.nan), photo]))


@pytest.mark.parametrize("max_side", [512, 64])
def test_many_bands_with_a_mask_and_a_nodata_border(max_side):
    truth = np.indices((100, 120))[1] // 40
    rng = np.random.default_rng(0)
    image = rng.normal(rng.uniform(500, 900, (3, 40))[truth], 20)
    image[:6], image[50:60, 50:60, 7] = -9999, np.nan
    labels = segment(np.moveaxis(image, 2, 0), channel_axis=0, max_side=max_side)
    assert_array_equal(labels == 0, np.isnan(image[..., 7]))
    assert clustering_accuracy(truth[60:], labels[60:]) > 0.98


def test_an_empty_fourth_band_masks_nothing(photo):
    assert segment(np.dstack([photo, np.zeros(photo.shape[:2], np.uint8)])).min() == 1


def test_a_record_keeps_the_bands_and_the_mask(photo):
    rgba = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    rgba[:10, :, 3] = 0
    [record] = AMRSuperpixels().transform([rgba])
    assert record.image is rgba
    assert_array_equal(record.masked_image.values, photo)
    assert_array_equal(record.masked_image.invalid_mask, rgba[..., 3] == 0)
