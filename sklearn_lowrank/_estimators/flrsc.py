"""The FLRSC estimator."""

from collections.abc import Sequence

from .._table.view_columns import View
from .._utils.typing import RandomStateLike
from .base import LowRankClusterer


class FLRSC(LowRankClusterer):
    """Fuzzy low-rank structural clustering, of a table's rows or an image's superpixels.

    Each sample is expressed by the others through a membership matrix of low rank, which is then
    cut into clusters. A solver parameter left at None takes the default for the kind of input.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters, or of regions in each image. None lets the data decide.
    p : float, optional
        The Schatten exponent, in (0, 1]. Smaller values come closer to the rank.
    alpha : float, optional
        The weight of the fuzzy term, which spreads a sample's membership over similar samples.
    beta : float, optional
        The weight of the reconstruction error.
    rho : float, optional
        The factor, above 1, by which the smoothing of the Schatten term falls at each iteration.
    max_iter : int, optional
        The maximum number of iterations.
    tol : float, optional
        Stop once memberships move by less than this. A positive value that you set warns if
        it is not met; 0 runs `max_iter` iterations.
    {shared}

    References
    ----------
    S. Song, Z. Jia, J. Yang and N. Kasabov, "Image Segmentation Based on Fuzzy Low-Rank
    Structural Clustering".

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn_lowrank import FLRSC
    >>> X, _ = make_blobs(150, n_features=20, centers=3, random_state=0)
    >>> model = FLRSC().fit(X)
    >>> model.n_clusters_
    3
    >>> model.predict_proba(X[:5]).shape
    (5, 3)
    """

    _method = "flrsc"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        p: float | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        rho: float | None = None,
        max_iter: int | None = None,
        tol: float | None = None,
        assign_labels: str = "auto",
        merge_threshold: float | None = None,
        kernel: str = "auto",
        views: Sequence[View] | None = None,
        representation: str = "auto",
        preprocess: bool | str = "auto",
        n_links: int | str | None = "auto",
        n_landmarks: int | str | None = "auto",
        n_jobs: int | None = None,
        random_state: RandomStateLike = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.p = p
        self.alpha = alpha
        self.beta = beta
        self.rho = rho
        self.max_iter = max_iter
        self.tol = tol
        self.assign_labels = assign_labels
        self.merge_threshold = merge_threshold
        self.kernel = kernel
        self.views = views
        self.representation = representation
        self.preprocess = preprocess
        self.n_links = n_links
        self.n_landmarks = n_landmarks
        self.n_jobs = n_jobs
        self.random_state = random_state
