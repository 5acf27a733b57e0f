"""
A noisy image
=============

Noise needs no setting. The same call segments a clean photograph and two noisy copies.
"""

import matplotlib.pyplot as plt
from skimage import data
from skimage.util import random_noise
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import FLRSC, AMRSuperpixels, SuperpixelFeatures, segment
from sklearn_lowrank.datasets import make_noisy_scene
from sklearn_lowrank.metrics import clustering_accuracy
from sklearn_lowrank.plotting import SegmentationDisplay

photo = data.astronaut()
copies = {
    "clean": photo,
    "Gaussian, sigma 0.1": random_noise(photo, "gaussian", var=0.01, rng=0),
    "salt and pepper, 10%": random_noise(photo, "s&p", amount=0.1, rng=0),
}

_, axes = plt.subplots(1, 3, figsize=(12, 4.4), layout="constrained")
for ax, (name, image) in zip(axes, copies.items(), strict=True):
    SegmentationDisplay.from_predictions(image, segment(image), ax=ax)
    ax.set_title(name)

# %%
# Classes under heavy noise
# -------------------------
# The FLRSC paper's rank-constrained cut gives classes, each of which may have several components.

scene, truth = make_noisy_scene(gaussian=0.1, salt_pepper=0.2, random_state=0)
pipe = make_pipeline(AMRSuperpixels(), SuperpixelFeatures(), FLRSC(4, assign_labels="rank"))
[classes] = pipe.fit_predict([scene])

_, (left, right) = plt.subplots(1, 2, figsize=(8, 4.3), layout="constrained")
left.imshow(scene)
left.set(title="scene", xticks=[], yticks=[])
SegmentationDisplay.from_predictions(scene, classes, ax=right, kind="mean")
right.set_title(f"{clustering_accuracy(truth, classes):.1%} pixel accuracy")
plt.show()
