"""
A grid search
=============

``GridSearchCV`` tunes any step of the pipeline against label maps. Here it chooses the size of
the superpixels and the coarseness, on two noisy scenes.
"""

import matplotlib.pyplot as plt
import pandas as pd
from skimage.measure import label
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import FLRSC, AMRSuperpixels, SuperpixelFeatures
from sklearn_lowrank.datasets import make_noisy_scene
from sklearn_lowrank.metrics import covering_scorer
from sklearn_lowrank.model_selection import NoSplit
from sklearn_lowrank.plotting import SegmentationDisplay

scenes = [make_noisy_scene(number, gaussian=0.05, random_state=0) for number in range(3)]
images = [image for image, _ in scenes]
truths = [label(classes) for _, classes in scenes]  # Each connected part is a region.

pipe = make_pipeline(AMRSuperpixels(), SuperpixelFeatures(), FLRSC())
grid = {
    "amrsuperpixels__max_scale": [2, 5, 10],
    "flrsc__merge_threshold": [0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7],
}
search = GridSearchCV(pipe, grid, scoring=covering_scorer, cv=NoSplit())
search.fit(images[:2], truths[:2])
print(search.best_params_)

# %%
# Each image is solved once for each ``max_scale``; the thresholds only cut the result. The third
# scene, which the search did not see, checks the best setting.

results = pd.DataFrame(search.cv_results_["params"]).set_axis(["max_scale", "threshold"], axis=1)
results["covering"] = search.cv_results_["mean_test_score"]

_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
curves = results.pivot(index="threshold", columns="max_scale", values="covering")
curves.plot(ax=left, marker="o", xlabel="merge_threshold", ylabel="covering")
SegmentationDisplay.from_estimator(search.best_estimator_, images[2], ax=right, kind="mean")
right.set_title(f"held out: covering {search.score(images[2:], truths[2:]):.3f}")
plt.show()
