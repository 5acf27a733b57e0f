"""
Strokes
=======

Two strokes separate an object from its background. After one solve, a further stroke takes about a
millisecond.
"""

import matplotlib.pyplot as plt
import numpy as np
from skimage import data

from sklearn_lowrank import FLRSC, AMRSuperpixels
from sklearn_lowrank.plotting import SegmentationDisplay

image = data.coffee()
[record] = AMRSuperpixels().transform([image])
solution = FLRSC().solve(record)

markers = np.zeros(image.shape[:2], dtype=int)
markers[60:260, 280:285] = 1
markers[30:35, 20:120] = markers[250:380, 540:545] = 2
more_markers = markers.copy()
more_markers[345:350, 200:280] = 3

_, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
for ax, strokes in zip(axes, (markers, more_markers), strict=True):
    SegmentationDisplay.from_predictions(image, solution.propagate_markers(strokes), ax=ax)
    ax.imshow(np.ma.masked_equal(strokes, 0), cmap="cool", vmin=1, vmax=3, interpolation="nearest")
    ax.set_title(f"{strokes.max()} labels")
plt.show()
