"""The WTSPSC estimator."""

from collections.abc import Sequence

from .._table.view_columns import View
from .._utils.typing import RandomStateLike
from .base import LowRankClusterer


class WTSPSC(LowRankClusterer):
    """Multi-kernel subspace clustering, of a table's rows or an image's superpixels.

    Several kernels are blended into one of low rank, under a weighted truncated Schatten-p norm.
    In it, each sample is expressed by the others through a block-diagonal matrix, which is then
    cut into clusters. A solver parameter left at None takes the default for the kind of input.

    Parameters
    ----------
    n_clusters : int, optional
        The number of clusters, or of regions in each image. None lets the data decide.
    p : float, optional
        The Schatten exponent, in (0, 1]. Smaller values come closer to the rank.
    alpha : float, optional
        The weight of the block-diagonal term.
    beta : float, optional
        How closely the consensus kernel is held to the given ones.
    lam : float, optional
        The weight of the low-rank term on the consensus kernel.
    mu : float, optional
        The ADMM penalty. Over a few iterations it also acts as a ridge on the self-expression.
    rank : int, optional
        How many singular values of the consensus kernel are not shrunk. On tables, by default
        the number of clusters.
    n_blocks : int, optional
        The number of diagonal blocks to favor. On tables, by default the number of clusters.
    max_iter : int, optional
        The maximum number of iterations. The default is a few: stopping early regularizes.
    tol : float, optional
        Stop once every matrix moves by less than this. A positive value that you set warns if
        it is not met; 0 runs `max_iter` iterations.
    {shared}

    References
    ----------
    L. Li, X. Wang, L. Pu, J. Wang and X. Zhang, "Low-Rank Subspace Learning of Multikernel Based
    on Weighted Truncated Nuclear Norm for Image Segmentation".

    Examples
    --------
    >>> from sklearn.datasets import make_blobs
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from sklearn_lowrank import WTSPSC
    >>> X, y = make_blobs(150, n_features=20, centers=3, random_state=0)
    >>> model = WTSPSC(n_clusters=3).fit(X[:100])
    >>> adjusted_rand_score(y[100:], model.predict(X[100:]))
    1.0
    """

    _method = "wtspsc"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        p: float | None = None,
        alpha: float | None = None,
        beta: float | None = None,
        lam: float | None = None,
        mu: float | None = None,
        rank: int | None = None,
        n_blocks: int | None = None,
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
        self.lam = lam
        self.mu = mu
        self.rank = rank
        self.n_blocks = n_blocks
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
