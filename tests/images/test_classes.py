import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data, filters, measure
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import FLRSC, WTSPSC, AMRSuperpixels, SuperpixelFeatures, segment
from sklearn_lowrank._core.kmeans import find_nearest_centers, fit_kmeans
from sklearn_lowrank._image import potts
from sklearn_lowrank.metrics import clustering_accuracy


def make_grains(n_grains, n_classes, fractions=None, shape=(120, 120)):
    """A Voronoi mosaic of classes from 0."""
    rng, seeds = np.random.default_rng(0), np.full(shape, -1)
    seeds.flat[rng.choice(seeds.size, n_grains, False)] = rng.choice(
        n_classes, n_grains, p=fractions
    )
    nearest = ndimage.distance_transform_edt(seeds < 0, return_distances=False, return_indices=True)
    return seeds[tuple(nearest)]


def add_noise(image, sigma):
    return np.random.default_rng(1).normal(image, sigma)


@pytest.mark.parametrize(
    ("n_grains", "sigma", "minimum"), [(12, 0.6, 0.97), (500, 0.3, 0.98), (5000, 0.05, 0.999)]
)
def test_gray_classes_are_found_at_every_scale(n_grains, sigma, minimum):
    truth = make_grains(n_grains, 3)
    assert clustering_accuracy(truth, segment(add_noise(truth, sigma), n_classes=3)) > minimum


@pytest.mark.parametrize("model", [FLRSC, WTSPSC])
@pytest.mark.parametrize("cut", ["spectral", "rank"])
def test_the_pipeline_finds_a_rare_phase_beside_hot_pixels(model, cut):
    truth = make_grains(300, 3, [0.6, 0.38, 0.02])
    image = add_noise(truth, 0.2)
    image[50, 50:52] = 1e4
    pipeline = make_pipeline(AMRSuperpixels(), SuperpixelFeatures(), model(3, assign_labels=cut))
    assert clustering_accuracy(truth, pipeline.fit_predict([image])[0]) > 0.99


def test_a_rare_phase_gets_a_class_before_a_common_one_is_split():
    truth = make_grains(400, 3, [0.69, 0.3, 0.01])
    shading = np.linspace(-0.3, 0.3, truth.shape[1]) * (truth == 0)
    labels = segment(add_noise(truth + shading, 0.05), n_classes=3)
    assert clustering_accuracy(truth, labels) > 0.99


def test_segment_equals_the_pipeline_and_numbers_classes_in_raster_order():
    image = add_noise(make_grains(300, 4), 0.3)
    image[40:60, 40:60] = np.nan
    labels = segment(image, n_classes=4)
    pipeline = make_pipeline(AMRSuperpixels(), FLRSC(4, assign_labels="spectral"))
    np.testing.assert_array_equal(labels, pipeline.fit_predict([image])[0])
    np.testing.assert_array_equal(labels == 0, np.isnan(image))
    assert list(dict.fromkeys(labels[labels > 0])) == [1, 2, 3, 4]


def test_bands_of_small_variance_count_as_much_as_the_others():
    truth = make_grains(200, 4)
    image = add_noise(np.zeros((*truth.shape, 12)), 100)
    image[..., 7], image[..., 11] = add_noise(truth % 2, 0.2), truth // 2 * 1e-3
    assert clustering_accuracy(truth, segment(image, n_classes=4, channel_axis=-1)) > 0.99


def test_small_grains_of_many_drifting_bands_are_not_merged_into_fields():
    rng, truth = np.random.default_rng(0), make_grains(400, 4)
    drift = ndimage.gaussian_filter(rng.normal(size=(*truth.shape, 30)), 6, axes=(0, 1))
    image = add_noise(rng.random((4, 30))[truth] + 0.15 * drift / drift.std(), 0.03)
    assert clustering_accuracy(truth, segment(image, n_classes=4, channel_axis=-1)) > 0.98


def test_salt_and_pepper_noise_is_not_a_class():
    truth = make_grains(150, 3)
    image, draws = 0.3 + 0.2 * truth, np.random.default_rng(0).random(truth.shape)
    image[draws < 0.08], image[draws > 0.92] = 0, 1
    assert clustering_accuracy(truth, segment(image, n_classes=3)) > 0.97


def test_classes_may_differ_in_texture_alone():
    truth = make_grains(6, 2, shape=(200, 200))
    image = add_noise(np.full(truth.shape, 0.5), 0.02 + 0.18 * truth)
    assert clustering_accuracy(truth, segment(image, n_classes=2)) > 0.9


def test_a_photograph_is_not_quantized_into_specks():
    assert measure.label(segment(data.coffee(), n_classes=4)).max() < 100


def test_chosen_features_define_the_classes():
    image = add_noise(make_grains(150, 2), 0.1)
    steps = AMRSuperpixels(n_segments=60), SuperpixelFeatures("position")
    [labels] = make_pipeline(*steps, FLRSC(2, assign_labels="spectral")).fit_predict([image])
    assert measure.label(labels).max() <= 4


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (30, 30), (30, 30, 5)])
def test_a_constant_image_has_one_class(shape):
    with pytest.warns(UserWarning, match="returning 1"):
        assert (segment(np.ones(shape), n_classes=3) == 1).all()


@pytest.mark.parametrize("options", [{"n_classes": 0}, {"n_classes": 2, "n_clusters": 2}])
def test_invalid_class_counts_are_rejected(options):
    with pytest.raises(ValueError, match="n_classes"):
        segment(np.eye(8), **options)


def test_classes_and_markers_import_no_scikit_learn():
    program = (
        "import sys, numpy as np; from sklearn_lowrank import segment;"
        "segment(np.eye(30), n_classes=2); segment(np.eye(30), markers=np.eye(30, dtype=int));"
        "sys.exit('sklearn' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_strips_give_the_labels_of_the_whole_image(monkeypatch):
    truth = make_grains(100, 3)
    scores = -((add_noise(truth, 0.5)[..., None] - np.arange(3)) ** 2).astype(np.float32) * 2
    initial = scores.argmax(axis=2).astype(np.int32) + 1
    whole = potts.relabel_pixels(initial, 3, scores.__getitem__)
    monkeypatch.setattr(potts, "_STRIP_VALUES", 1)
    assert (potts.relabel_pixels(initial, 3, scores.__getitem__) == whole).mean() > 0.999
    assert (whole == truth + 1).mean() > 0.95 > 0.85 > (initial == truth + 1).mean()


def test_weighted_kmeans_is_as_good_as_scikit_learns():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(300, 2)), rng.random(300) ** 6
    centers = fit_kmeans(points, weights, 5, seed=0)
    inertia = weights @ ((points - centers[find_nearest_centers(points, centers)]) ** 2).sum(axis=1)
    reference = KMeans(5, n_init=8, random_state=0).fit(points, sample_weight=weights)
    assert inertia < 1.03 * reference.inertia_


@pytest.mark.parametrize(("noise", "margin"), [(0, 0), (0.09, 0.1)])
def test_mri_tissue_beats_multi_otsu(data_home, noise, margin):
    image, truth = (np.array(Image.open(data_home / f"mri/85{s}.png")) for s in ("", ".labels"))
    image, is_brain = add_noise(image, noise * 215), truth > 0
    labels = segment(np.where(is_brain, image, np.nan), n_classes=3)
    baseline = np.digitize(image, filters.threshold_multiotsu(image[is_brain]))
    ours, theirs = (clustering_accuracy(truth[is_brain], x[is_brain]) for x in (labels, baseline))
    assert ours > theirs + margin


@pytest.mark.parametrize(("name", "minimum"), [("SalinasA", 0.87), ("IndianPines", 0.55)])
def test_crop_classes_of_spectral_images(data_home, name, minimum):
    with np.load(data_home / f"spectral/{name}.npz") as arrays:
        image, truth = arrays["image"], arrays["labels"]
    labels = segment(image, n_classes=len(np.unique(truth)) - 1, channel_axis=-1)
    assert clustering_accuracy(truth[truth > 0], labels[truth > 0]) > minimum
