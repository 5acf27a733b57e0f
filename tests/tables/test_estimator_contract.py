import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks
from sklearn.utils.estimator_checks import parametrize_with_checks

from sklearn_lowrank import (
    FLRSC,
    WTSPSC,
    AMRSuperpixels,
    GaborFeatures,
    MultiKernelGram,
    SuperpixelFeatures,
)
from sklearn_lowrank.datasets import make_noisy_scene
from sklearn_lowrank.metrics import segmentation_covering
from sklearn_lowrank.model_selection import NoSplit


def get_expected_failures(estimator):
    if not hasattr(estimator, "predict_proba"):
        return {}
    reason = "It takes whatever has predict_proba for a classifier, and reads classifier tags."
    exempt = {"check_estimator_sparse_array": reason, "check_estimator_sparse_matrix": reason}
    if estimator.kernel == "precomputed":
        exempt["check_clustering"] = "It passes features whatever the pairwise tag says."
    return exempt


@parametrize_with_checks(
    [
        FLRSC(),
        WTSPSC(),
        FLRSC(2, n_landmarks=12),
        WTSPSC(2, kernel="precomputed"),
        FLRSC(views=[slice(0, 1), slice(None)]),
        MultiKernelGram(),
        GaborFeatures((1, -1)),
    ],
    expected_failed_checks=get_expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", [FLRSC(3), WTSPSC(), GaborFeatures((1, -1))], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
    ],
)
def test_scikit_learn_checks_of_feature_names_and_output(estimator, check):
    check(type(estimator).__name__, estimator)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_clusters", 0),
        ("n_clusters", 2.5),
        ("p", 0),
        ("p", 1.5),
        ("alpha", np.nan),
        ("beta", -1),
        ("max_iter", 0),
        ("kernel", "cosine"),
        ("assign_labels", "kmeans"),
        ("assign_labels", "merge"),
        ("merge_threshold", 0.3),
        ("preprocess", "yes"),
        ("n_links", "all"),
        ("n_landmarks", 2),
    ],
)
def test_a_bad_parameter_is_named(model, blobs, name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        model(4).set_params(**{name: value}).fit(blobs[0])


def test_only_a_tolerance_that_the_user_set_warns(model, blobs):
    fitted = model(4, max_iter=2).fit(blobs[0])
    assert fitted.n_iter_ == len(fitted.objective_history_) == 2
    with pytest.warns(ConvergenceWarning, match="tol"):
        model(4, max_iter=2, tol=1e-12).fit(blobs[0])


@pytest.fixture(scope="module")
def records():
    return AMRSuperpixels().fit_transform([make_noisy_scene(0)[0]])


def test_zero_tolerance_runs_every_iteration_without_a_warning(model, blobs, records):
    estimator = model(4, max_iter=3, tol=0)
    assert estimator.fit(blobs[0]).n_iter_ == estimator.solve(records[0]).n_iter == 3


def test_an_unmet_tolerance_warns_on_images_at_the_calling_line(model, records):
    with pytest.warns(ConvergenceWarning, match="tol") as caught:
        model(max_iter=2, tol=1e-12).solve(records[0])
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("p", 7),
        ("beta", 0),
        ("alpha", np.inf),
        ("max_iter", 0),
        ("kernel", "cosine"),
        ("n_links", 5),
        ("n_landmarks", None),
        ("preprocess", False),
        ("views", [[0]]),
    ],
)
def test_images_reject_invalid_and_table_only_parameters(model, records, name, value):
    estimator = model(**{name: value})
    with pytest.raises(ValueError, match=name):
        estimator.solve(records[0])
    for method in (estimator.fit, estimator.predict):
        with pytest.raises(ValueError, match=name):
            method(records)


def test_flrsc_kernel_weights_are_one_on_tables_and_images(blobs, records):
    assert set(FLRSC(4).fit(blobs[0]).kernel_weights_) == {1}
    assert set(FLRSC().solve(records[0]).weights) == {1}


@pytest.mark.parametrize("estimator_class", [FLRSC, WTSPSC, MultiKernelGram])
def test_a_refit_keeps_no_stale_attributes(estimator_class, blobs, records):
    X = blobs[0]
    estimator = estimator_class().fit(X).fit(records)
    assert vars(estimator).keys() == vars(estimator_class().fit(records)).keys()
    with pytest.raises(NotFittedError):
        (estimator.transform if estimator_class is MultiKernelGram else estimator.predict)(X)
    assert vars(estimator.fit(X)).keys() == vars(estimator_class().fit(X)).keys()


def test_an_image_pipeline_ignores_set_output_and_can_be_searched(model):
    image, truth = make_noisy_scene(0)
    pipeline = make_pipeline(AMRSuperpixels(), SuperpixelFeatures(), MultiKernelGram(), model())
    [expected] = pipeline.fit_predict([image])
    pipeline.set_output(transform="pandas")
    grid = {f"{model.__name__.lower()}__n_clusters": [None]}
    search = GridSearchCV(pipeline, grid, cv=NoSplit()).fit([image], [truth])
    assert np.array_equal(search.predict([image])[0], expected)
    assert search.best_score_ == pytest.approx(segmentation_covering(truth, expected))


def test_table_only_methods_explain_themselves_on_images(records):
    fitted = FLRSC().fit(records)
    for method in (fitted.transform, fitted.score_samples, fitted.predict_proba):
        with pytest.raises(ValueError, match="takes a table"):
            method(records)
    with pytest.raises(ValueError, match="true segmentations"):
        fitted.score(records)
    with pytest.raises(ValueError, match="markers"):
        fitted.fit(records, partial_labels=[0])
