"""The defaults' accuracy, against people's segmentations and drawn truths."""

import pytest
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import FLRSC, AMRSuperpixels, SuperpixelFeatures, segment
from sklearn_lowrank.datasets import fetch_bsds500, make_noisy_scene
from sklearn_lowrank.metrics import clustering_accuracy, pool_scores, segmentation_scores


@pytest.mark.parametrize(
    ("options", "pri", "voi", "covering"),
    [
        ({}, 0.82, 1.44, 0.635),
        ({"method": "wtspsc"}, 0.82, 1.44, 0.635),
        ({"gradient": "sobel"}, 0.77, 1.9, 0.55),
    ],
)
def test_bsds500_val(data_home, options, pri, voi, covering):
    val = fetch_bsds500("val", data_home=data_home)
    scores = pool_scores(
        segmentation_scores(truth, segment(image, **options), bde=False)
        for image, truth in zip(val.images, val.truths, strict=True)
    )
    assert scores.pri > pri
    assert scores.voi < voi
    assert scores.covering > covering


@pytest.mark.parametrize("cut", ["rank", "spectral"])
@pytest.mark.parametrize("noise", [{}, {"gaussian": 0.1}, {"salt_pepper": 0.2}])
def test_classes_of_noisy_scenes(noise, cut):
    scenes = [make_noisy_scene(scene, random_state=0, **noise) for scene in range(3)]
    images, truths = zip(*scenes, strict=True)
    pipeline = make_pipeline(AMRSuperpixels(), SuperpixelFeatures(), FLRSC(4, assign_labels=cut))
    assert min(map(clustering_accuracy, truths, pipeline.fit_predict(images), strict=True)) > 0.99
