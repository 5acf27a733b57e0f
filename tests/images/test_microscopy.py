"""The gate, the working resolution and the accuracy of the defaults on micrographs."""

import numpy as np
import pytest
from skimage import color, data, draw, filters, util

from benchmarks.microscopy import (
    count_matches,
    load_samples,
    make_blob_field,
    score_cells,
    score_objects,
)
from sklearn_lowrank import AMRSuperpixels, segment


def test_nuclei_val(data_home):
    images, truths = zip(*load_samples(data_home / "nuclei" / "val")[::2], strict=True)
    assert score_objects(truths, [segment(x) for x in images])["F1, mean over images"] > 0.85


def test_membranes(data_home):
    images, truths = zip(*load_samples(data_home / "membranes"), strict=True)
    assert score_cells(truths, [segment(x) for x in images])["adapted Rand error"] < 0.15


@pytest.mark.parametrize("options", [{}, {"max_side": None, "merge_threshold": 0.01}])
def test_a_large_field_keeps_its_small_objects(options):
    field, truth = make_blob_field()
    match_count, _, detection_count = count_matches(truth, segment(field, **options))
    assert match_count >= 990
    assert options or detection_count <= 1010


def test_each_coin_is_one_region():
    areas = np.bincount(segment(data.coins()).ravel())
    assert np.count_nonzero((areas > 900) & (areas < 3500)) == 24


@pytest.mark.parametrize(("polarity", "scale"), [(1, 1), (-1, 1), (1, 2)])
def test_touching_objects_are_split_and_the_background_is_whole(polarity, scale):
    truth = np.zeros((256 * scale, 256 * scale), int)
    for pair, center in enumerate(np.mgrid[32:256:64, 24:256:64].reshape(2, -1).T):
        truth[draw.disk(center * scale, 10 * scale)] = 2 * pair + 1
        truth[draw.disk(np.add(center, (3, 17)) * scale, 10 * scale)] = 2 * pair + 2
    image = filters.gaussian(truth > 0) + np.linspace(0, 0.3, len(truth))
    labels = segment(polarity * np.random.default_rng(0).normal(image, 0.05))
    assert count_matches(truth, labels) == (32, 32, 32)


def test_the_record_names_the_weights_and_gradient_fixes_them():
    field, _ = make_blob_field(256, 30)
    photos = [data.astronaut(), color.rgb2gray(data.coffee()), util.random_noise(data.cat(), rng=0)]
    records = AMRSuperpixels().transform([field, *photos])
    assert [record.network for record in records] == ["microscopy", "photo", "photo", "photo"]
    for gradient, expected in [("photo", "photo"), ("microscopy", "microscopy"), ("sobel", None)]:
        records = AMRSuperpixels(gradient=gradient).transform([field, photos[0]])
        assert [record.network for record in records] == [expected] * 2


def test_the_accurate_mode_also_has_the_gate(dinov2_weights):
    images = [make_blob_field(256, 30)[0], data.astronaut()[::2, ::2]]
    records = AMRSuperpixels(gradient="dinov2").transform(images)
    assert [record.network for record in records] == ["microscopy", "dinov2"]


def test_the_working_resolution_follows_the_content():
    field, _ = make_blob_field(1024, 200)
    large_objects = make_blob_field(256, 30)[0].repeat(8, axis=0).repeat(8, axis=1)
    photo = data.astronaut().repeat(2, axis=0).repeat(2, axis=1)
    sides = [len(r.pixels) for r in AMRSuperpixels().transform([field, photo, large_objects])]
    assert sides[:2] == [1024, 512]
    assert 512 <= sides[2] < 1400
    assert len(AMRSuperpixels(max_side=300).transform([field])[0].pixels) == 300


def test_max_side_rejects_other_strings():
    with pytest.raises(ValueError, match="max_side must be one of 'auto', None or an integer"):
        segment(data.coins(), max_side="native")
