"""The papers' models and superpixels. Every setting is explicit, so no default affects them.

The clusterers here take one image's features as a table, through `PerImage`. They cut the whole
self-expression matrix as the papers do; the estimators' image back end merges adjacent regions.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from skfuzzy import cmeans, cmeans_predict
from skimage.segmentation import slic
from sklearn.base import BaseEstimator, ClusterMixin, clone
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import (
    WTSPSC,
    AMRSuperpixels,
    SuperpixelFeatures,
    SuperpixelRecord,
    SuperpixelTransformer,
)
from sklearn_lowrank._core.kernels import compute_kernel_bank
from sklearn_lowrank._core.rank_cut import refine_labels_by_rank
from sklearn_lowrank._core.solvers.irls import solve_irls
from sklearn_lowrank._core.solvers.parameters import IRLSParameters
from sklearn_lowrank._core.spectral import compute_spectral_labels
from sklearn_lowrank._utils.typing import FloatArray, IndexArray, NumericArray

AS_IN_PAPERS: dict[str, object] = {
    "preprocess": False,
    "n_links": None,
    "assign_labels": "spectral",
}
# The paper gives the kernels, max_iter and tol. It gives none of the other values.
PAPER_WTSPSC = WTSPSC(
    kernel="paper", p=0.8, alpha=0.01, beta=10, lam=0.1, mu=10, max_iter=100, **AS_IN_PAPERS
)
SLIC = SuperpixelTransformer(
    partial(slic, n_segments=100, compactness=10), gradient="sobel", max_side=None
)


def make_amr(max_scale: int, diffusion: int = 0) -> AMRSuperpixels:
    return AMRSuperpixels(
        1, max_scale, gradient="sobel", max_side=None, denoise=False, diffusion=diffusion
    )


def extract_histograms(
    superpixels: BaseEstimator, images: Sequence[NumericArray]
) -> list[SuperpixelRecord]:
    return make_pipeline(superpixels, SuperpixelFeatures("histogram")).fit_transform(images)


def extract_mean_colors(
    superpixels: BaseEstimator, images: Sequence[NumericArray]
) -> list[SuperpixelRecord]:
    """For uniform colors, which a histogram would split wherever one lies between two bins."""
    return make_pipeline(superpixels, SuperpixelFeatures(np.asarray)).fit_transform(images)


@dataclass
class PaperFLRSC(ClusterMixin, BaseEstimator):
    """FLRSC with its paper's values. U keeps its diagonal, so one sample can be a class."""

    n_clusters: int
    p: float = 0.8
    alpha: float = 0.2
    beta: float = 1.0
    max_iter: int = 100
    kernel: str = "linear"
    rank_cut: bool = True

    def fit(self, X: FloatArray, y: None = None) -> Self:
        parameters = IRLSParameters(
            p=self.p, alpha=self.alpha, beta=self.beta, max_iter=self.max_iter
        )
        result = solve_irls(compute_kernel_bank(X, self.kernel), parameters)
        initial_labels = compute_spectral_labels(np.abs(result.coef), self.n_clusters, 0)
        self.labels_ = (
            refine_labels_by_rank(result.coef, initial_labels) if self.rank_cut else initial_labels
        )
        self.objective_history_ = result.history
        return self


def make_lrr(n_clusters: int) -> PaperFLRSC:
    """Low-rank representation with a Frobenius error: a nuclear norm, and no fuzzy term."""
    return PaperFLRSC(n_clusters, p=1.0, alpha=0.0, rank_cut=False)


def make_wtspsc(n_clusters: int) -> WTSPSC:
    return clone(PAPER_WTSPSC).set_params(
        n_clusters=n_clusters, rank=n_clusters, n_blocks=n_clusters, tol=1e-4, n_landmarks=None
    )


def segment_fuzzy_c_means(image: NumericArray, n_clusters: int) -> IndexArray:
    """On RGB pixels. To save time, the centers are fitted on one pixel in 17."""
    pixels = image.reshape(-1, 3).T.astype(np.float64)
    centers = cmeans(pixels[:, ::17], n_clusters, m=2, error=1e-4, maxiter=100, seed=0)[0]
    memberships = cmeans_predict(pixels, centers, m=2, error=1e-4, maxiter=2, seed=0)[0]
    return memberships.argmax(axis=0).reshape(image.shape[:2])
