"""The cache of per-image results: never stale, bounded, and effective in a search."""

import copy
import pickle
from dataclasses import fields, replace

import numpy as np
import pytest
from joblib import parallel_config
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from sklearn_lowrank import (
    FLRSC,
    AMRSuperpixels,
    SuperpixelFeatures,
    clear_cache,
    segment,
    set_cache_size,
)
from sklearn_lowrank._estimators import superpixels
from sklearn_lowrank._image import cache
from sklearn_lowrank.metrics import pri_scorer


@pytest.fixture
def pipeline():
    return make_pipeline(AMRSuperpixels(), SuperpixelFeatures(), FLRSC())


@pytest.fixture
def extractions(monkeypatch):
    """Grows by one item whenever an image's superpixels are computed."""
    calls, extract = [], superpixels.extract_superpixels
    monkeypatch.setattr(
        superpixels, "extract_superpixels", lambda *args: calls.append(1) or extract(*args)
    )
    return calls


@pytest.fixture(autouse=True)
def restore_cache_size():
    yield
    set_cache_size("auto")


@pytest.fixture
def images(photo):
    return [np.roll(photo[:64, :64], shift, axis=0) for shift in range(20)]


def run_search(pipeline, images, n_jobs=None):
    grid = {"flrsc__merge_threshold": [0.05, 0.1], "flrsc__p": [0.5, 1]}
    truths = [np.indices(image.shape[:2])[0] // 32 for image in images]
    return GridSearchCV(pipeline, grid, scoring=pri_scorer, n_jobs=n_jobs).fit(images, truths)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_a_search_extracts_each_image_once(pipeline, images, extractions, n_jobs):
    with parallel_config("threading"):
        run_search(pipeline, images, n_jobs)
    assert len(extractions) == len(images)


def test_the_automatic_size_grows_with_the_batch(pipeline, images, extractions, monkeypatch):
    monkeypatch.setattr(cache, "_AUTO_MIN_BYTES", 100_000)  # About three of these images.
    clear_cache()
    run_search(pipeline, images)
    assert len(extractions) == len(images)


def test_a_cache_that_is_too_small_still_serves_the_images_that_fit(images, extractions):
    AMRSuperpixels().transform(images)
    size = int(cache._cache.entries.currsize * 0.75)
    clear_cache()
    set_cache_size(size)
    AMRSuperpixels().transform(images)
    extractions.clear()
    for _ in range(4):
        AMRSuperpixels().transform(images)
    assert len(extractions) <= 4 * 6  # Plain LRU would extract all 20 each time.
    assert size / 2 < cache._cache.entries.currsize <= size


def test_new_images_replace_unused_ones(images, extractions):
    set_cache_size(200_000)
    for image in images:
        AMRSuperpixels().transform([image])
    AMRSuperpixels().transform(images[-1:])
    assert len(extractions) == len(images)
    AMRSuperpixels().transform(images[:1])
    assert len(extractions) == len(images) + 1


def test_size_zero_turns_the_cache_off(photo, extractions):
    AMRSuperpixels().transform([photo])
    assert set_cache_size(0) == "auto"
    AMRSuperpixels().transform([photo, photo])
    assert len(extractions) == 3


@pytest.mark.parametrize("size", [-1, 1.5, "1G", None])
def test_an_invalid_size_is_refused(size):
    with pytest.raises((TypeError, ValueError), match="size must be"):
        set_cache_size(size)


def test_editing_an_image_or_its_labels_changes_no_later_result(pipeline, photo):
    image = photo.copy()
    pipeline.fit_predict([image])[0][:] = 0
    assert_array_equal(pipeline.predict([image])[0], segment(image))
    image[40:90, 40:90] = 0
    assert_array_equal(pipeline.predict([image])[0], segment(image))


def test_the_mask_and_the_channel_axis_are_part_of_the_key(photo):
    rgba = np.dstack([photo, np.full(photo.shape[:2], 255, np.uint8)])
    rgba[:20, :, 3] = 0
    unmasked, masked = AMRSuperpixels().transform([photo, rgba])
    [four_bands] = AMRSuperpixels(channel_axis=-1).transform([rgba])
    assert [record.labels.min() for record in (unmasked, masked, four_bands)] == [1, 0, 1]


def test_nothing_that_depends_on_a_callable_is_cached(photo):
    channel = [0]
    step = AMRSuperpixels(gradient=lambda image: image[..., channel[0]])
    [before] = step.transform([photo])
    channel[0] = 2
    assert not np.array_equal(step.transform([photo])[0].labels, before.labels)


def test_a_replaced_field_is_used(pipeline, photo):
    [record] = pipeline[:-1].transform([photo])
    edited = replace(record, features=record.features[::-1])
    assert not np.allclose(FLRSC().solve(record).affinity, FLRSC().solve(edited).affinity)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda r: pickle.loads(pickle.dumps(r, 4))])
def test_an_edited_copy_of_a_record_affects_only_itself(pipeline, photo, duplicate):
    edited = duplicate(pipeline[:-1].transform([photo])[0])
    edited.edge_strengths[:] = 0
    assert pipeline[-1].predict([edited])[0].max() == 1
    assert_array_equal(pipeline.fit_predict([photo])[0], segment(photo))
    assert pipeline[-1].predict([edited])[0].max() == 1


def test_a_cached_record_cannot_be_edited_in_place(pipeline, photo):
    [record] = pipeline[:-1].transform([photo])
    record.feature_blocks.clear()
    assert pipeline[:-1].transform([photo])[0].feature_blocks
    for field in fields(record):
        value = getattr(record, field.name)
        if isinstance(value, np.ndarray):
            assert value.flags.writeable == (field.name == "image")
