import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.metrics import silhouette_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_lowrank import FLRSC
from sklearn_lowrank.plotting import EmbeddingDisplay

Figure = pytest.importorskip("matplotlib.figure").Figure


def test_many_clusters_are_drawn_apart_and_a_small_one_is_not_subsampled():
    X, y = make_blobs([60] * 7 + [12], n_features=20, random_state=0)
    pipeline = make_pipeline(StandardScaler(), FLRSC(8)).set_output(transform="pandas").fit(X)
    display = EmbeddingDisplay.from_estimator(pipeline, X, y, max_samples=200, ax=Figure().gca())
    assert display.scatter_.get_offsets().shape == (200, 2)
    assert np.sum(display.labels == 7) == 12
    assert silhouette_score(display.coordinates, display.labels) > 0.7
    assert len(np.unique(display.scatter_.get_facecolors(), axis=0)) == 8


def test_one_cluster_and_class_names_as_plain_text(blobs):
    X, ax = blobs[0][:10], Figure().gca()
    fitted = FLRSC(1).fit(X)
    EmbeddingDisplay.from_estimator(fitted, X, [r"$\bad{$"] * 10, ax=ax)
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.texts] == [r"$\bad{$"]
    with pytest.raises(ValueError, match="labels must have shape"):
        EmbeddingDisplay.from_estimator(fitted, X, [0, 1], ax=ax)
