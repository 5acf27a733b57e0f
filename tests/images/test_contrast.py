"""Contrast limits: outliers do not take a scene's contrast, and sparse objects keep theirs."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage
from skimage import data, draw

from sklearn_lowrank import segment
from sklearn_lowrank._core.contrast import compute_contrast_limits, quantize_image
from sklearn_lowrank._core.masked_image import as_masked_image
from sklearn_lowrank.metrics import probabilistic_rand_index

SCENE = data.coffee()[::2, ::2].astype(float)
ROWS, COLUMNS = np.indices(SCENE.shape[:2])[..., None]
SQUARED_RADIUS = (ROWS - 20) ** 2 + (COLUMNS - 270) ** 2
UNAFFECTED = np.s_[40:, 20:220]
IS_HOT = np.random.default_rng(0).random(ROWS.shape) < 0.02
DEGRADED_SCENES = {
    "lamp": np.where(SQUARED_RADIUS < 200, 250_000, SCENE),
    "lamp with a glow": SCENE + 250_000 * np.exp(-SQUARED_RADIUS / 40),
    "saturated rows in 12 bits": np.where(ROWS < 6, 65535, 16 * SCENE).astype(np.uint16),
    "saturated rows in 14 bits": np.where(ROWS < 6, 65535, 64 * SCENE).astype(np.uint16),
    "nodata border": np.where((ROWS < 30) | (COLUMNS < 15) | (COLUMNS > 260), -9999, SCENE),
    "float32 minimum": np.where(ROWS < 6, np.finfo("f4").min, SCENE).astype(np.float32),
    "both ends": np.select([ROWS < 6, ROWS < 12], [-9999, 65535], SCENE),
    "hot pixels": np.where(IS_HOT, 65535, SCENE),
    "bright window": SCENE * np.where(COLUMNS > 220, 300, 1),
    "six decades": 10 ** (SCENE / 255 * 6),
}


@pytest.mark.parametrize("name", DEGRADED_SCENES)
def test_a_scene_keeps_its_regions_beside_extreme_values(name):
    expected, labels = (segment(image)[UNAFFECTED] for image in (SCENE, DEGRADED_SCENES[name]))
    assert len(np.unique(labels)) >= 3
    assert probabilistic_rand_index(expected, labels) > 0.7  # One region would score below 0.4.


@pytest.mark.parametrize("name", ["astronaut", "coffee", "camera", "rocket", "hubble_deep_field"])
def test_an_ordinary_photograph_keeps_its_whole_range(name):
    image = getattr(data, name)()
    assert compute_contrast_limits(as_masked_image(image)) == (image.min(), image.max(), 0)


@pytest.mark.parametrize("object_count", [2, 10, 40])
@pytest.mark.parametrize("shading", [0, 300])
def test_sparse_bright_objects_are_not_clipped(object_count, shading):
    rng, field = np.random.default_rng(0), np.zeros((512, 512))
    for center in rng.uniform(20, 490, (object_count, 2)):
        field[draw.disk(center, 5)] = rng.uniform(5000, 20_000)
    image = rng.poisson(ndimage.gaussian_filter(field, 1) + 300 + np.linspace(0, shading, 512))
    limits = compute_contrast_limits(as_masked_image(image))
    assert limits.high > 0.4 * field.max()
    assert limits.log_gain == 0


def test_a_hot_pixel_is_clipped_beside_sparse_objects():
    image = np.random.default_rng(0).normal(300, 10, (512, 512))
    image[100:108, 100:108], image[300, 300] = 2000, 65535
    assert compute_contrast_limits(as_masked_image(image)).high == 2000


@given(
    arrays(
        st.sampled_from([np.uint8, np.int64, np.float16, np.float32]),
        array_shapes(min_dims=2, max_dims=2, max_side=40),
    )
)
def test_quantization_preserves_the_order_of_any_finite_values(values):
    levels = quantize_image(as_masked_image(values))[..., 0]
    is_finite = np.isfinite(values)
    assert (np.diff(levels[is_finite][np.argsort(values[is_finite])].astype(int)) >= 0).all()
