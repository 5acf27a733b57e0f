"""
Classes in a noisy scan
=======================

Thresholds label each pixel alone. ``n_classes`` also uses its neighbors.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data, filters

from sklearn_lowrank import segment
from sklearn_lowrank.metrics import clustering_accuracy

pores = data.binary_blobs(256, 0.05, volume_fraction=0.3, rng=0)
inclusions = data.binary_blobs(256, 0.04, volume_fraction=0.03, rng=1)
truth = np.where(inclusions, 3, 2 - pores)
image = np.random.default_rng(0).normal(truth, 0.45)

results = {
    "multi-Otsu": np.digitize(image, filters.threshold_multiotsu(image, 3)),
    "n_classes=3": segment(image, n_classes=3),
}

_, axes = plt.subplots(1, 3, figsize=(12, 4.4), layout="constrained")
axes[0].imshow(image, cmap="gray")
axes[0].set(title="image", xticks=[], yticks=[])
for ax, (name, labels) in zip(axes[1:], results.items(), strict=True):
    ax.imshow(labels, interpolation="nearest")
    ax.set(title=f"{name}: {clustering_accuracy(truth, labels):.1%}", xticks=[], yticks=[])
plt.show()
