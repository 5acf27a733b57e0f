import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from skimage.data import lfw_subset
from skimage.filters import gabor
from skimage.transform import resize
from sklearn.metrics import pairwise_distances_argmin

from sklearn_lowrank import GaborFeatures
from sklearn_lowrank._core.gabor import ENVELOPE, FREQUENCIES, compute_pooled_magnitudes

compute_features = GaborFeatures().transform


@pytest.fixture(scope="module")
def faces():
    return lfw_subset()[:40]


@given(rows=st.integers(1, 130), columns=st.integers(1, 130), channels=st.sampled_from([(), (3,)]))
def test_any_crop_size_gives_a_bounded_number_of_finite_features(rows, columns, channels):
    crops = np.random.default_rng(0).integers(256, size=(2, rows, columns, *channels))
    crops[1] = 0
    table = compute_features(crops)
    assert table.shape[0] == 2
    assert table.shape[1] < 6000
    assert np.isfinite(table).all()


@pytest.mark.parametrize("channel", [0, 3, 10, 13, 20, 23])
def test_a_wave_excites_the_filter_that_it_excites_in_scikit_image(channel):
    frequency, angle = FREQUENCIES[channel // 8], channel % 8 * np.pi / 8
    down, across = np.indices((33, 33))
    wave = 4 + np.cos(2 * np.pi * frequency * (down * np.sin(angle) + across * np.cos(angle)))
    centered = wave - wave.mean()
    expected = [
        np.hypot(*gabor(centered, f, turn * np.pi / 8, sigma_x=ENVELOPE / f, sigma_y=ENVELOPE / f))[
            16, 16
        ]
        for f in FREQUENCIES
        for turn in range(8)
    ]
    found = compute_pooled_magnitudes(wave[None])[..., 5, 5].ravel()
    assert_allclose(found / found.max(), expected / np.max(expected), atol=0.05)


def test_a_face_is_recognized_under_side_light_and_at_another_size(faces):
    large = resize(faces, (40, 50, 50), order=3)
    lit = resize(faces * np.linspace(0.1, 1, 25), (40, 120, 120), order=3)
    assert_array_equal(
        pairwise_distances_argmin(compute_features(lit), compute_features(large)), np.arange(40)
    )


def test_a_mirror_image_is_close_but_distinct(faces):
    symmetric = (faces + faces[:, ::-1]) / 2  # Only the left-right asymmetry remains.
    left_right, up_down = (
        np.linalg.norm(compute_features(crops) - compute_features(np.flip(crops, axis)))
        for crops, axis in [(symmetric, 2), (symmetric.swapaxes(1, 2), 1)]
    )
    assert 0.3 < left_right / up_down < 0.6


def test_range_layout_and_batch_do_not_matter(faces):
    expected = compute_features(faces)
    assert_allclose(compute_features(255 * faces), expected, atol=1e-3)
    assert_allclose(compute_features(faces[17:20]), expected[17:20], atol=1e-5)
    assert_allclose(compute_features(np.stack([faces] * 3, axis=-1)), expected, atol=1e-3)
    assert_array_equal(GaborFeatures((25, 25)).fit_transform(faces.reshape(40, -1)), expected)


@pytest.mark.parametrize(
    ("shape", "X", "message"),
    [
        (None, np.ones((3, 16)), "image_shape"),
        ((3, 5), np.ones((3, 16)), "image_shape"),
        ((5, -1), np.ones((3, 16)), "image_shape"),
        ((-1, -1), np.ones((3, 16)), "positive"),
        ((2, -1), np.ones((3, 4, 4)), "crops are"),
        ((4, -4), np.ones((3, 16)), "positive"),
        (None, [np.ones((4, 4)), np.ones((5, 5))], "differ in size"),
        (None, np.full((3, 4, 4), np.nan), "NaN"),
    ],
)
def test_bad_input_names_the_cause(shape, X, message):
    with pytest.raises(ValueError, match=message):
        GaborFeatures(shape).fit_transform(X)


def test_a_texture_gives_similar_features_at_low_and_high_contrast():
    texture = np.random.default_rng(0).random((40, 40))
    faint, strong = compute_features([1 + 0.1 * texture, 1 + texture])
    assert np.linalg.norm(faint - strong) < 0.1 * np.linalg.norm(strong)
