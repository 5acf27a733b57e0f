import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scipy.ndimage import maximum_filter
from skimage import data
from skimage.color import label2rgb
from skimage.measure import regionprops
from skimage.segmentation import find_boundaries

from sklearn_lowrank import render
from sklearn_lowrank._core.region_statistics import measure_regions


@pytest.fixture(scope="module")
def scene():
    """An image of several row chunks, with a masked block."""
    rng = np.random.default_rng(0)
    labels = rng.integers(6, size=(20, 4)).repeat(82, axis=0).repeat(80, axis=1)
    return rng.integers(200, size=(*labels.shape, 3), dtype=np.uint8), labels


def test_measures_equal_regionprops(scene):
    image, labels = scene
    areas, centroids, means = measure_regions(image, labels)
    for region in regionprops(labels, image):
        assert areas[region.label] == region.area
        assert_allclose(centroids[region.label], region.centroid)
        assert_allclose(means[region.label], region.intensity_mean)


def test_mean_colors_equal_label2rgb(scene):
    image, labels = scene
    expected = label2rgb(labels, image.astype(float), kind="avg", bg_color=render.MASKED_COLOR)
    assert_allclose(render.mean_colour_picture(image, labels), expected, atol=0.5)


def test_overlay_marks_the_borders_and_keeps_the_rest(scene):
    image, labels = scene
    original = image.copy()
    rgb = render.overlay_borders(image, labels)
    is_drawn = (rgb == render.BORDER_COLOR).all(axis=2)
    borders = find_boundaries(labels)
    assert is_drawn[borders].all() and not is_drawn[~maximum_filter(borders, 3)].any()
    assert_array_equal(rgb[~is_drawn & (labels > 0)], image[~is_drawn & (labels > 0)])
    assert_array_equal(image, original)


@pytest.mark.parametrize("channels", [(), (1,), (2,), (5,)])
def test_a_hot_pixel_or_nan_does_not_darken_the_image(channels):
    image = np.random.default_rng(0).uniform(-5, 5, (100, 100, *channels))
    image[0, 0], image[1, 1] = 1e9, np.nan
    rgb = render.to_rgb(image)
    assert rgb.shape == (100, 100, 3) and 80 < rgb.mean() < 135 and rgb.std() > 45


def test_contact_sheet_gives_each_cluster_a_row():
    images = [np.full((n, n), 10 * n, np.uint8) for n in range(1, 6)]
    sheet = render.contact_sheet(images, [7, 3, 7, 7, 3])
    assert sheet[32::66, 96::66, 0].tolist() == [[20, 50, 255], [10, 30, 40]]


def test_thick_borders_equal_a_dilation_across_row_chunks(scene):
    image = scene[0]
    labels = 1 + (np.random.default_rng(0).random(image.shape[:2]) < 0.005)
    thin, thick = (
        (render.overlay_borders(image, labels, shown_side=side) == render.BORDER_COLOR).all(axis=2)
        for side in (2000, 500)
    )
    assert_array_equal(thick, maximum_filter(thin, 7))


def test_overlay_draws_in_place_only_on_a_writable_image():
    image, labels = np.zeros((2, 2, 3), np.uint8), [[1, 2], [0, 0]]
    assert render.overlay_borders(image, labels, copy=False) is image
    assert image[1].tolist() == [list(render.MASKED_COLOR)] * 2
    image.flags.writeable = False
    assert render.overlay_borders(image, labels, copy=False) is not image


def test_a_nodata_border_does_not_remove_the_contrast():
    image = data.camera().astype(np.float32)
    image[:20] = -9999
    assert np.corrcoef(render.to_rgb(image)[20:, :, 0].ravel(), image[20:].ravel())[0, 1] > 0.99
    assert render.to_rgb(image)[20:].std() > 50


def test_bands_in_different_units_are_all_visible():
    image = np.dstack([data.camera() * 1e3, data.camera().T * 1e-3])
    assert render.to_rgb(image).std(axis=(0, 1)).min() > 50


def test_rgb_keeps_its_color_balance():
    photo = data.coffee()
    assert_allclose(render.to_rgb(photo / 255), photo, atol=1)


def test_a_pillow_image_renders_as_it_displays():
    image = Image.fromarray(data.coffee()[:40, :60]).quantize(16)
    assert_array_equal(render.to_rgb(image), image.convert("RGB"))


@pytest.mark.parametrize("labels", [[[-1, 1]], [[0.5, 1]]])
def test_mean_colors_reject_labels_that_are_not_indices(labels):
    with pytest.raises(ValueError, match="labels must be integers"):
        render.mean_colour_picture([[1, 2]], labels)


def test_contact_sheet_samples_a_large_cluster_evenly():
    images = np.arange(9, dtype=np.uint8)[:, None, None] * np.ones((4, 4), np.uint8)
    assert render.contact_sheet(images, [0] * 9, per_cluster=3)[32, 96::66, 0].tolist() == [0, 4, 8]


def test_two_bands_show_as_magenta_and_green():
    assert render.to_rgb(np.uint8([[[10, 20]]])).tolist() == [[[10, 20, 10]]]
