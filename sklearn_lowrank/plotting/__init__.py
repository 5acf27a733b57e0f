"""Plots of results, as scikit-learn's displays. Drawing needs the ``plot`` extra, matplotlib.

A display holds what it shows. ``from_estimator`` and ``from_predictions`` make one and draw it;
``plot`` draws it again, on other axes or in another style.
"""

from ._embedding import EmbeddingDisplay
from ._images import ContactSheetDisplay, SegmentationDisplay, StagesDisplay
from ._model import AffinityDisplay, ConvergenceDisplay, KernelWeightsDisplay

__all__ = [
    "AffinityDisplay",
    "ContactSheetDisplay",
    "ConvergenceDisplay",
    "EmbeddingDisplay",
    "KernelWeightsDisplay",
    "SegmentationDisplay",
    "StagesDisplay",
]
