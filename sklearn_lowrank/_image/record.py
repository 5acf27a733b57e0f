"""The record that carries one image from step to step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeIs

import numpy as np

from .._core.masked_image import MaskedImage
from .._core.region_graph import RegionGraph
from .._utils.typing import ByteImage, FloatArray, IndexArray, LabelMap, NumericArray
from .runs import LabelRuns


@dataclass(frozen=True, eq=False)
class SuperpixelRecord:
    """One image's superpixels, and what later steps have added.

    Row ``i`` of each per-superpixel array describes the pixels where ``labels == i + 1``.
    Records share their arrays, so never change one in place; use :func:`dataclasses.replace`.

    Attributes
    ----------
    image : ndarray
        The image as given, with its channels last. Not a copy.
    band_count : int
        The number of its channels that hold data: all but alpha.
    labels : ndarray of shape (rows, columns)
        The superpixel map, from 1 in raster order; 0 marks masked pixels. Built on each access.
    pixels : ndarray of shape (working rows, working columns, 1 or 3)
        The 8-bit image that was segmented: stretched, reduced to ``max_side`` and denoised.
    extra_pixels : ndarray of shape (working rows, working columns, 1 or 3), or None
        The same for the bands or principal components after the third, if there are any.
    boundary : ndarray of shape (working rows, working columns)
        Its boundary map, from 0 to 255.
    areas : ndarray of shape (n_superpixels,)
    edges : ndarray of shape (n_edges, 2)
        The pairs of superpixels that touch, as row indices.
    edge_lengths, edge_strengths : ndarray of shape (n_edges,)
        Each boundary's length in pixels, and its mean strength from 0 to 1.
    embedding : ndarray of shape (n_superpixels, 15), or None
        The boundary network's description of each superpixel, if the network ran. With
        ``extra_pixels`` it has 30 columns.
    network : {"photo", "microscopy", "dinov2"} or None
        The weights that made the boundary map, as given or as chosen from the image.
    features : ndarray of shape (n_superpixels, n_features), or None
        Added by :class:`~sklearn_lowrank.SuperpixelFeatures`.
    feature_blocks : mapping of str to slice
        The columns of ``features`` that hold each kind of feature.
    kernels : ndarray of shape (n_landmarks, n_landmarks, n_kernels), or None
        Added by :class:`~sklearn_lowrank.MultiKernelGram`.
    nearest_landmark : ndarray of shape (n_superpixels,), or None
        The row of ``kernels`` that represents each superpixel. Up to 400 superpixels, each is
        its own landmark.
    """

    image: NumericArray
    band_count: int
    runs: LabelRuns
    pixels: ByteImage
    boundary: ByteImage
    areas: FloatArray
    edges: IndexArray
    edge_lengths: FloatArray
    edge_strengths: FloatArray
    embedding: FloatArray | None = None
    features: FloatArray | None = None
    feature_blocks: Mapping[str, slice] = field(default_factory=dict)
    feature_request: tuple[object, ...] | None = None  # The `features` argument, as a tuple.
    kernels: FloatArray | None = None
    nearest_landmark: IndexArray | None = None
    extra_pixels: ByteImage | None = None
    network: str | None = None
    has_custom_superpixels: bool = False  # They come from `n_segments` or from a function.

    @property
    def n_superpixels(self) -> int:
        return len(self.areas)

    @property
    def labels(self) -> LabelMap:
        return self.runs.decode()

    @property
    def graph(self) -> RegionGraph:
        return RegionGraph(self.areas, self.edges, self.edge_lengths, self.edge_strengths)

    @property
    def masked_image(self) -> MaskedImage:
        """The bands of ``image`` in their own units, without alpha, and the mask."""
        values = np.atleast_3d(np.asarray(self.image))[..., : self.band_count]
        invalid_mask = None if self.runs.labels.all() else self.labels == 0
        return MaskedImage(values, invalid_mask, self.image)

    def paint(self, groups: IndexArray) -> LabelMap:
        """The label map of one group for each superpixel, renumbered from 1 in raster order."""
        _, first_indices, inverse = np.unique(groups, return_index=True, return_inverse=True)
        labels = np.zeros(self.n_superpixels + 1, dtype=np.int32)
        labels[1:] = first_indices.argsort().argsort()[inverse] + 1
        return self.runs.paint(labels)

    def __repr__(self) -> str:
        return f"<SuperpixelRecord: {self.n_superpixels} superpixels of a {self.runs.shape} image>"


def is_record_batch(X: object) -> TypeIs[Sequence[SuperpixelRecord]]:
    """Whether ``X`` is a batch of images' records, and not a table."""
    if isinstance(X, SuperpixelRecord):
        raise ValueError("X is a single record; wrap it in a list.")
    if isinstance(X, Sequence) or (isinstance(X, np.ndarray) and X.dtype == object):
        return len(X) > 0 and all(isinstance(item, SuperpixelRecord) for item in X)
    return False


def check_records(X: object, step: object) -> list[SuperpixelRecord]:
    if not is_record_batch(X):
        raise ValueError(
            f"{type(step).__name__} takes a list of superpixel records. Put AMRSuperpixels or "
            "SuperpixelTransformer before it."
        )
    return list(X)
