import numpy as np
import pytest
from skimage import data, measure

from sklearn_lowrank import clear_cache


@pytest.fixture(autouse=True)
def clear_result_cache():
    clear_cache()


@pytest.fixture(scope="session")
def photo():
    return data.astronaut()[:384:3, 32:480:3].copy()


@pytest.fixture(scope="session")
def photos(photo):
    """Of different sizes, one of them gray."""
    return [photo, data.coffee()[::4, ::4], data.coins()[:130, :160]]


@pytest.fixture(scope="session")
def assert_regions():
    """Checks that labels are connected regions, numbered as scikit-image would number them."""

    def check(labels, shape):
        assert labels.shape == shape[:2]
        assert labels.dtype.kind == "i"
        np.testing.assert_array_equal(labels, measure.label(labels, connectivity=1))

    return check


@pytest.fixture(scope="session")
def dinov2_weights():
    """The backbone's weights file; tests that ask for it are skipped where it cannot be had."""
    from sklearn_lowrank._image.dinov2 import find_weights_file

    try:
        return find_weights_file()
    except OSError as error:
        pytest.skip(str(error))
