"""
Counting and measuring nuclei
=============================

:func:`~sklearn_lowrank.segment` recognizes a micrograph and gives each object a region of its own.
This example draws a field of stained nuclei, some touching and some faint, so that the true count
is known. Any fluorescence image can take its place.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from skimage import draw, filters, measure, segmentation

from sklearn_lowrank import segment
from sklearn_lowrank.render import overlay_borders

rng = np.random.default_rng(0)
truth = np.zeros((384, 512), int)
for center in rng.uniform(0, truth.shape, (170, 2)):
    radii = rng.uniform(9, 14), rng.uniform(7, 10)
    pixels = draw.ellipse(*center, *radii, shape=truth.shape, rotation=rng.uniform(0, np.pi))
    if np.mean(truth[pixels] > 0) < 0.08:
        truth[pixels] = truth.max() + 1
brightness = np.append(0, rng.uniform(60, 300, truth.max()))[truth]
texture = 1 + 0.5 * filters.gaussian(rng.normal(size=truth.shape), 1.5)
image = rng.poisson(filters.gaussian(brightness * texture, 1.2) + np.linspace(20, 60, 512))

# %%
# The background is the largest region. Nuclei that the image's edge cuts are left out of the
# measurements.

labels = segment(image)
nuclei = np.where(labels == np.bincount(labels.ravel()).argmax(), 0, labels)
print(f"{labels.max() - 1} nuclei found, of {truth.max()}")

properties = ["area", "eccentricity", "intensity_mean"]
table = pd.DataFrame(
    measure.regionprops_table(segmentation.clear_border(nuclei), image, properties)
)
print(table.describe().round(2))

# %%

figure, (left, right) = plt.subplots(
    1, 2, figsize=(10, 4.4), width_ratios=(3, 2), layout="constrained"
)
left.imshow(overlay_borders(image, labels))
left.set_axis_off()
right.scatter(table["area"], table["intensity_mean"], s=12)
right.set(xlabel="area, pixels", ylabel="mean intensity")
plt.show()
