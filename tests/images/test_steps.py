"""The image steps as scikit-learn estimators, which its own checks cannot cover."""

import pickle

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose, assert_array_equal
from skimage import color, measure
from skimage.segmentation import slic
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import (
    FLRSC,
    WTSPSC,
    AMRSuperpixels,
    MultiKernelGram,
    PerImage,
    SuperpixelFeatures,
    SuperpixelTransformer,
    clear_cache,
    segment,
)
from sklearn_lowrank.metrics import pri_scorer, voi_scorer
from sklearn_lowrank.model_selection import NoSplit

PIPELINES = {
    "flrsc": make_pipeline(AMRSuperpixels(), SuperpixelFeatures(), FLRSC()),
    "wtspsc": make_pipeline(AMRSuperpixels(), SuperpixelFeatures(), MultiKernelGram(), WTSPSC()),
    "papers": make_pipeline(
        AMRSuperpixels(gradient="sobel", diffusion=3),
        SuperpixelFeatures("histogram"),
        MultiKernelGram("paper"),
        WTSPSC(4, assign_labels="spectral"),
    ),
    "slic": make_pipeline(SuperpixelTransformer(slic), FLRSC(3, assign_labels="rank")),
    "per image": make_pipeline(
        AMRSuperpixels(),
        SuperpixelFeatures(),
        PerImage(PCA(3, svd_solver="full")),
        PerImage(KMeans(3, random_state=0)),
    ),
}


def fit_predict_uncached(pipeline, images):
    clear_cache()
    return pipeline.fit_predict(images)


def assert_same_maps(first, second):
    for a, b in zip(first, second, strict=True):
        assert_array_equal(a, b)


@pytest.mark.parametrize("name", PIPELINES)
def test_contract(name, photos):
    photos = photos[:2] if name == "slic" else photos  # slic's default needs color.
    pipeline, originals = clone(PIPELINES[name]), [image.copy() for image in photos]
    parameters = repr(pipeline.get_params())
    maps = fit_predict_uncached(pipeline, photos)
    assert [labels.shape for labels in maps] == [image.shape[:2] for image in photos]
    assert all(labels.min() == 1 and labels.max() > 1 for labels in maps)
    assert_same_maps(photos, originals)
    assert all(image.flags.writeable for image in [*photos[:1], *maps])
    assert repr(pipeline.get_params()) == parameters

    clear_cache()
    assert_same_maps(pickle.loads(pickle.dumps(pipeline)).predict(photos), maps)
    assert_same_maps(fit_predict_uncached(pipeline, photos[::-1])[::-1], maps)
    assert_same_maps(fit_predict_uncached(pipeline, photos[1:2]), maps[1:2])
    jobs = {key: 2 for key in pipeline.get_params() if key.endswith("n_jobs")}
    assert_same_maps(fit_predict_uncached(pipeline.set_params(**jobs), photos), maps)


@pytest.mark.parametrize("method", ["flrsc", "wtspsc"])
def test_segment_is_the_pipeline(method, photos):
    expected = [segment(image, method=method) for image in photos]
    assert_same_maps(clone(PIPELINES[method]).fit_predict(photos), expected)


def test_a_fitted_pipeline_can_be_sliced(photos):
    pipeline = clone(PIPELINES["wtspsc"]).fit(photos)
    records = pipeline[:-1].transform(photos)
    assert_same_maps(pipeline[-1:].predict(records), pipeline.predict(photos))


def test_a_stack_of_images_is_a_batch(photo):
    for stack in (np.stack([photo, photo[::-1]]), np.stack([photo[..., 0], photo[..., 1]])):
        assert_same_maps(clone(PIPELINES["flrsc"]).fit_predict(stack), map(segment, stack))


def test_input_for_another_step_gets_an_error_that_names_the_fix(photo):
    for image in (photo, photo[..., 0]):
        with pytest.raises(ValueError, match="list, or call segment"):
            AMRSuperpixels().fit(image)
    with pytest.raises(ValueError, match=r"X\[1\]"):
        AMRSuperpixels().transform([photo, np.zeros(3)])
    with pytest.raises(ValueError, match="AMRSuperpixels"):
        SuperpixelFeatures().transform([photo])
    with pytest.raises(ValueError, match="SuperpixelFeatures"):
        PerImage(KMeans()).predict(AMRSuperpixels().transform([photo]))


@pytest.mark.parametrize(("cv", "n_jobs"), [(None, None), (NoSplit(), 2)])
def test_a_search_over_every_step_finds_the_setting_that_made_the_truth(photos, cv, n_jobs):
    images = [*photos, photos[0][::-1], photos[1][:, ::-1]]
    grid = {
        "amrsuperpixels__max_scale": [2, 4],
        "superpixelfeatures__features": ["texture", "auto"],
        "multikernelgram__kernels": ["linear", "auto"],
        "wtspsc__n_clusters": [1, 7],
    }
    expected = {name: values[1] for name, values in grid.items()}
    truths = [
        [labels]
        for labels in fit_predict_uncached(
            clone(PIPELINES["wtspsc"]).set_params(**expected), images
        )
    ]
    scoring = {"pri": pri_scorer, "voi": voi_scorer}
    search = GridSearchCV(
        PIPELINES["wtspsc"], grid, scoring=scoring, refit="voi", cv=cv, n_jobs=n_jobs
    ).fit(images, truths)
    assert search.best_params_ == expected
    assert np.isfinite(search.cv_results_["mean_test_pri"]).all()


def test_features_equal_scikit_images_region_properties(photo):
    step = SuperpixelFeatures(["position", lambda image: image, "bands"])
    [record] = step.transform(AMRSuperpixels(max_scale=8).transform([photo]))
    regions = measure.regionprops(record.labels, photo)
    position, custom, bands = (record.features[:, part] for part in record.feature_blocks.values())
    means = np.array([region.intensity_mean for region in regions])
    assert_array_equal(record.areas, [region.area for region in regions])
    assert_allclose(position * max(photo.shape), [r.centroid for r in regions], rtol=1e-5)
    assert_allclose(custom, means / np.sqrt(means.var(axis=0).sum()), rtol=1e-4)
    assert_allclose(bands, custom)


def test_the_color_feature_is_cielab():
    colors = np.random.default_rng(0).integers(0, 256, (6, 6, 3), np.uint8)
    colors[0, :3] = [[0, 0, 0], [255, 255, 255], [4, 9, 2]]
    image, tiles = (a.repeat(6, 0).repeat(6, 1) for a in (colors, np.arange(36).reshape(6, 6)))
    records = SuperpixelTransformer(lambda image: tiles).transform([image])
    [record] = SuperpixelFeatures("color").transform(records)
    assert_allclose(28 * record.features, color.rgb2lab(colors).reshape(-1, 3), atol=0.02)


def test_a_superpixel_between_the_cells_of_a_coarse_feature_takes_the_cell_it_lies_in():
    labels = np.zeros((40, 40), int)
    labels[:3, -3:] = 1
    records = SuperpixelTransformer(lambda image: labels).transform([labels])
    [record] = SuperpixelFeatures(lambda image: [[1.0, 5.0], [1.0, 1.0]]).transform(records)
    assert record.features[1] / record.features[0] == pytest.approx(5 / 2)


def test_the_kernels_are_gaussians_of_the_feature_blocks(photo):
    [record] = clone(PIPELINES["wtspsc"])[:-1].fit_transform([photo])
    blocks = [record.features[:, block] for block in record.feature_blocks.values()]
    expected = [*(rbf_kernel(b, gamma=1) for b in blocks), rbf_kernel(record.features, gamma=0.35)]
    assert_allclose(record.kernels, np.dstack(expected), atol=1e-4)


@pytest.mark.parametrize("shape", [(30, 42), (31, 43), (32, 44)])
def test_histograms_equal_numpys(shape):
    image = np.random.default_rng(0).integers(100, 140, shape, np.uint8)
    image[:4, :4], image[-4:, :4] = 0, 255
    image[:, 4:20] = np.linspace(0, 255, 16)
    records = SuperpixelTransformer(np.zeros_like).transform([image])
    [record] = SuperpixelFeatures(["histogram", "texture"]).transform(records)
    levels = record.pixels[..., 0].astype(int)
    right = np.diff(levels, axis=1, append=levels[:, -1:])[::3, ::3].ravel()
    down = np.diff(levels, axis=0, append=levels[-1:])[::3, ::3].ravel()
    step_edges = np.array([-256, -24, -9, -3, 2, 8, 23, 255]) + 0.5
    expected = [
        2 * np.histogram(levels[::3, ::3], 16, (0, 256))[0],  # A gray histogram counts twice.
        np.histogram2d(right, down, step_edges)[0].ravel(),
    ]
    assert_allclose(record.features[0] ** 2 * right.size, np.concatenate(expected), atol=1e-3)


@pytest.mark.parametrize("name", PIPELINES)
@pytest.mark.parametrize("container", ["default", "pandas"])
def test_set_output_leaves_image_pipelines_unchanged(name, container, photo):
    pipeline = clone(PIPELINES[name])
    expected = pipeline.fit_predict([photo])
    assert_same_maps(pipeline.set_output(transform=container).fit_predict([photo]), expected)


@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
def test_joblib_back_ends_give_the_same_labels(backend, photos):
    pipeline = make_pipeline(AMRSuperpixels(n_jobs=2), SuperpixelFeatures(), FLRSC(n_jobs=2))
    with parallel_config(backend):
        assert_same_maps(pipeline.fit_predict(photos), map(segment, photos))


def test_only_a_tolerance_that_the_user_set_warns(photo):
    records = AMRSuperpixels().transform([photo])
    WTSPSC(max_iter=1).fit_predict(records)
    with pytest.warns(ConvergenceWarning, match="tol"):
        WTSPSC(max_iter=1, tol=1e-9).fit_predict(records)
