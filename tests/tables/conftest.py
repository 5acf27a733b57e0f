import pytest
from sklearn.datasets import make_blobs

from sklearn_lowrank import FLRSC, WTSPSC


@pytest.fixture(params=[FLRSC, WTSPSC])
def model(request):
    return request.param


@pytest.fixture
def blobs():
    return make_blobs(120, n_features=20, centers=4, random_state=0)
