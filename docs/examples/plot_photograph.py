"""
A photograph, beside scikit-image's segmenters
==============================================

:func:`~sklearn_lowrank.segment` with its defaults, and two segmenters from scikit-image with
settings that produce large regions.
"""

import matplotlib.pyplot as plt
from skimage import data, graph, segmentation
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import FLRSC, AMRSuperpixels, MultiKernelGram, SuperpixelFeatures, segment
from sklearn_lowrank.plotting import AffinityDisplay, SegmentationDisplay, StagesDisplay

photo = data.coffee()
superpixels = segmentation.slic(photo, n_segments=400, compactness=30)
similarity = graph.rag_mean_color(photo, superpixels, mode="similarity")
results = {
    "segment": segment(photo),
    "felzenszwalb": segmentation.felzenszwalb(photo, scale=500, min_size=1000) + 1,
    "slic, cut_normalized": graph.cut_normalized(superpixels, similarity, rng=0) + 1,
}

_, axes = plt.subplots(2, 3, figsize=(12, 5.8), layout="constrained")
for (top, bottom), (name, labels) in zip(axes.T, results.items(), strict=True):
    SegmentationDisplay.from_predictions(photo, labels, ax=top).plot(bottom, kind="mean")
    top.set_title(name)

# %%
# The stages
# ----------
# The same result, from a pipeline whose steps can be inspected.

pipe = make_pipeline(AMRSuperpixels(), SuperpixelFeatures(), MultiKernelGram(), FLRSC())
_ = StagesDisplay.from_estimator(pipe, photo)

# %%
# The low-rank model gives an affinity between superpixels. Each frame is one region.

_ = AffinityDisplay.from_estimator(pipe, photo)

# %%
# Any number of regions, from one solve
# -------------------------------------

[record] = pipe[:-1].fit_transform([photo])
hierarchy = pipe[-1].solve(record).hierarchy

_, axes = plt.subplots(1, 3, figsize=(12, 3.1), layout="constrained")
for ax, count in zip(axes, (3, 8, 25), strict=True):
    SegmentationDisplay.from_predictions(photo, hierarchy.cut(count), ax=ax, kind="mean")
    ax.set_title(f"{count} regions")
plt.show()
