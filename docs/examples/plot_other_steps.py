"""
Other superpixels, other clusterers
===================================

:class:`~sklearn_lowrank.SuperpixelTransformer` takes any superpixel function, and
:class:`~sklearn_lowrank.PerImage` runs any scikit-learn estimator on each image's superpixels.
"""

from functools import partial

import matplotlib.pyplot as plt
from skimage import data, segmentation
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import (
    WTSPSC,
    AMRSuperpixels,
    PerImage,
    SuperpixelFeatures,
    SuperpixelTransformer,
)
from sklearn_lowrank.plotting import StagesDisplay

photo = data.coffee()
slic = SuperpixelTransformer(partial(segmentation.slic, n_segments=300))
_ = StagesDisplay.from_estimator(make_pipeline(slic, SuperpixelFeatures(), WTSPSC(8)), photo)

# %%
# A transformer changes each image's features, and a clusterer labels its superpixels. k-means
# ignores adjacency, so a class may have several connected components.

pipe = make_pipeline(
    AMRSuperpixels(),
    SuperpixelFeatures(["color", "histogram"]),
    PerImage(PCA(5, random_state=0)),
    PerImage(KMeans(5, n_init=10, random_state=0)),
)
StagesDisplay.from_estimator(pipe, photo)
plt.show()
