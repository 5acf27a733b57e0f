"""
Views, known labels and outliers
================================

Cluster handwritten digits from two descriptions at once, name the clusters with three labeled rows
a class, and find the least typical digits.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from sklearn_lowrank import FLRSC, GaborFeatures
from sklearn_lowrank.metrics import clustering_accuracy
from sklearn_lowrank.plotting import EmbeddingDisplay

digits = load_digits()
rng = np.random.default_rng(0)
blocks = {
    "pixels": digits.data,
    "Gabor": GaborFeatures().fit_transform(digits.images),
    "noise": 1000 * rng.normal(size=(len(digits.data), 100)),
}
X = np.hstack(list(blocks.values()))
ends = np.cumsum([block.shape[1] for block in blocks.values()])
views = np.split(np.arange(X.shape[1]), ends[:-1])

model = FLRSC(n_clusters=10, views=views).fit(X)
print(f"Accuracy: {clustering_accuracy(digits.target, model.labels_):.3f}")

_, (left, right) = plt.subplots(1, 2, figsize=(9, 4.5), width_ratios=[1, 2], layout="constrained")
left.bar(list(blocks), model.view_weights_)
left.set(ylabel="view weight")
EmbeddingDisplay.from_estimator(model, X, ax=right)

# %%
# Three labels a class
# --------------------
# The clusters now carry the digits' own values, so they are compared without matching.

partial_labels = np.full(len(X), -1)
for digit in range(10):
    partial_labels[rng.choice(np.flatnonzero(digits.target == digit), 3, replace=False)] = digit
model.fit(X, partial_labels=partial_labels)
is_correct = model.labels_ == digits.target
print(f"Accuracy on the other rows: {is_correct[partial_labels < 0].mean():.3f}")

# %%
# The most and the least typical digits
# -------------------------------------

order = np.argsort(model.score_samples(X))
_, axes = plt.subplots(2, 1, figsize=(9, 2.6), layout="constrained")
for ax, title, indices in zip(axes, ["highest", "lowest"], [order[-12:], order[:12]], strict=True):
    ax.imshow(np.hstack(digits.images[indices]), cmap="gray_r")
    ax.set(title=f"{title} score_samples", xticks=[], yticks=[])
plt.show()
