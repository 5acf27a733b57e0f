"""
The same classes in every image
===============================

A classifier learns from three lines drawn on one slice, and labels the others. The last has no
bright phase, and its classes still mean the same.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data
from sklearn.ensemble import RandomForestClassifier

from sklearn_lowrank import AcrossImages

truths = [2 - data.binary_blobs(200, 0.08, volume_fraction=0.4, rng=seed) for seed in range(3)]
for seed, truth in enumerate(truths[:2], 10):
    truth[data.binary_blobs(200, 0.08, volume_fraction=0.15, rng=seed)] = 3
images = list(np.random.default_rng(0).normal(truths, 0.35))

strokes = np.zeros_like(truths[0])
strokes[40::60] = truths[0][40::60]
model = AcrossImages(RandomForestClassifier(random_state=0)).fit(images[:1], [strokes])

_, axes = plt.subplots(2, 3, figsize=(10, 6.8), layout="constrained")
for (top, bottom), image, labels in zip(axes.T, images, model.predict(images), strict=True):
    top.imshow(image, cmap="gray", vmin=0, vmax=4)
    bottom.imshow(labels, vmin=1, vmax=3, interpolation="nearest")
axes[0, 0].imshow(np.ma.masked_equal(strokes, 0), vmin=1, vmax=3, interpolation="nearest")
plt.setp(axes, xticks=[], yticks=[])
plt.show()
