"""
Superpixels in place of SLIC
============================

``compute_superpixels`` returns exactly the requested count, and follows the outlines of objects.
"""

import matplotlib.pyplot as plt
from skimage import data, segmentation

from sklearn_lowrank import compute_superpixels
from sklearn_lowrank.plotting import SegmentationDisplay

image = data.astronaut()

_, axes = plt.subplots(1, 2, figsize=(10, 5.3), layout="constrained")
for ax, function in zip(axes, (compute_superpixels, segmentation.slic), strict=True):
    labels = function(image, n_segments=200)
    SegmentationDisplay.from_predictions(image, labels, ax=ax)
    ax.set_title(f"{function.__name__}: {labels.max()} superpixels")
plt.show()
