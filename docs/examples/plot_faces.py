"""
Faces
=====

Group face crops by person. So that it needs no download, this example takes one photograph of each
of eight people and simulates twelve variants that differ in pose, lighting and noise. For real
photographs, use ``faces = fetch_orl()`` from :mod:`sklearn_lowrank.datasets`, with ``faces.images``
and ``faces.target``.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data
from skimage.transform import rotate
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import WTSPSC, GaborFeatures
from sklearn_lowrank.metrics import clustering_accuracy
from sklearn_lowrank.plotting import (
    AffinityDisplay,
    ContactSheetDisplay,
    ConvergenceDisplay,
    KernelWeightsDisplay,
)

rng = np.random.default_rng(0)
identities = np.repeat(np.arange(8), 12)
variants = []
for face in data.lfw_subset()[identities]:
    rotated = rotate(face, rng.normal(0, 4), mode="edge")
    illumination = rng.uniform(0.5, 1) * (1 + rng.uniform(-0.8, 0.8) * np.linspace(-1, 1, 25))
    variants.append(np.clip(rotated * illumination + rng.normal(0, 0.02, face.shape), 0, 1))
faces = np.array(variants)

pipe = make_pipeline(GaborFeatures(), WTSPSC(n_clusters=8))
kmeans = KMeans(8, n_init=10, random_state=0).fit_predict(faces.reshape(len(faces), -1))
print(f"KMeans on pixels: {clustering_accuracy(identities, kmeans):.2f}")
print(f"WTSPSC on Gabor features: {clustering_accuracy(identities, pipe.fit_predict(faces)):.2f}")
_ = ContactSheetDisplay.from_estimator(pipe, faces)

# %%
# What the model learned
# ----------------------
# Here with the WTSPSC paper's twelve kernels, and more iterations than the default.

pipe.set_params(wtspsc__kernel="paper", wtspsc__max_iter=30).fit(faces)

_, axes = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
AffinityDisplay.from_estimator(pipe, ax=axes[0])
KernelWeightsDisplay.from_estimator(pipe, ax=axes[1])
ConvergenceDisplay.from_estimator(pipe, ax=axes[2])
plt.show()
