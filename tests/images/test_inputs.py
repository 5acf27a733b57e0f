"""The ways in which people hold an image in memory."""

import io
import os
import struct
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps
from scipy import ndimage
from skimage import data, draw, measure

from sklearn_lowrank import segment
from sklearn_lowrank.metrics import clustering_accuracy, probabilistic_rand_index


def make_read_only(image):
    image = image.copy()
    image.flags.writeable = False
    return image


FORMS = {
    "uint16": lambda image: image.astype(np.uint16) * 257,
    "12 bits": lambda image: image.astype(np.uint16) * 16,
    "int64": lambda image: image.astype(np.int64),
    "int8": lambda image: (image.astype(int) - 128).astype(np.int8),
    "big-endian": lambda image: image.astype(">u2"),
    "float 0..1": lambda image: image / 255,
    "float32 0..1": lambda image: (image / 255).astype(np.float32),
    "float16": lambda image: image.astype(np.float16),
    "float 0..255": lambda image: image.astype(float),
    "negative": lambda image: image * 0.01 - 700,
    "tiny": lambda image: image * 1e-30,
    "huge": lambda image: (image - 128.0) * 1e305,
    "Fortran": np.asfortranarray,
    "negative strides": lambda image: image[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": make_read_only,
    "PIL": Image.fromarray,
    "opaque RGBA": lambda image: np.dstack([image, np.full(image.shape[:2], 255, np.uint8)]),
    "nothing masked": np.ma.masked_array,
    "lists": np.ndarray.tolist,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("max_side", [512, 64])
def test_the_same_image_gives_the_same_labels(photo, form, max_side):
    image = FORMS[form](photo)
    before = np.array(image)
    assert_array_equal(segment(image, max_side=max_side), segment(photo, max_side=max_side))
    assert_array_equal(np.asarray(image), before)


def test_a_memory_map(photo, tmp_path):
    np.save(tmp_path / "photo.npy", photo)
    assert_array_equal(segment(np.load(tmp_path / "photo.npy", mmap_mode="r")), segment(photo))


def test_channels_first_needs_its_axis_named(photo):
    planes = photo.transpose(2, 0, 1)
    assert_array_equal(segment(planes, channel_axis=0), segment(photo))
    with pytest.raises(ValueError, match="channel_axis"):
        segment(planes)


def test_gray_with_and_without_an_axis(photo):
    assert_array_equal(segment(photo[..., 1]), segment(photo[..., 1:2]))


@pytest.fixture
def disk():
    mask = np.zeros((96, 128), bool)
    mask[draw.disk((48, 60), 28)] = True
    return mask


@pytest.mark.parametrize("n_channels", [1, 2, 3, 4, 5, 6, 8, 30])
def test_an_object_in_the_last_channel_alone_is_found(disk, n_channels):
    image = np.random.default_rng(0).normal(0, 0.02, (*disk.shape, n_channels))
    image[..., -1] += disk
    assert clustering_accuracy(disk, segment(image, channel_axis=-1)) > 0.99


def test_bool(disk):
    assert clustering_accuracy(disk, segment(disk)) > 0.99


def test_a_hot_pixel_does_not_take_the_contrast(photo):
    image = photo[..., 1].astype(np.uint16)
    clean = segment(image, 8)
    image[5, 5] = 65535
    assert probabilistic_rand_index(clean, segment(image, 8)) > 0.85


@pytest.mark.parametrize("max_side", [512, 64])
def test_every_kind_of_mask_gives_zero(photo, assert_regions, max_side):
    invalid_mask = np.zeros(photo.shape[:2], bool)
    invalid_mask[:, 70:72] = invalid_mask[10:30, 10:30] = True
    stacked = np.dstack([invalid_mask] * 3)
    forms = [
        np.where(stacked, np.nan, photo),
        np.dstack([photo, ~invalid_mask * np.uint8(255)]),
        np.ma.masked_array(np.where(stacked, np.inf, photo), stacked),
    ]
    first, *others = (segment(image, max_side=max_side) for image in forms)
    assert_regions(first, photo.shape)
    assert_array_equal(first == 0, invalid_mask)
    assert first.max() > 2
    for labels in others:
        assert_array_equal(labels, first)


def test_no_region_crosses_a_gap():
    image = np.ones((40, 60))
    image[:, 30] = np.nan
    assert_array_equal(segment(image), measure.label(image == 1))
    with pytest.warns(UserWarning, match="2 separate unmasked pieces"):
        assert segment(image, 1).max() == 2


@pytest.mark.parametrize("method", ["flrsc", "wtspsc"])
@pytest.mark.parametrize(
    "shape",
    [(1, 1), (1, 40), (5, 5, 3), (33, 47), (700, 3), (9, 9, 2), (9, 9, 5), (9, 9, 8), (2, 2000, 3)],
)
def test_small_constant_and_blank_images(shape, method, assert_regions):
    labels = segment(np.random.default_rng(0).random(shape), method=method)
    assert_regions(labels, shape)
    assert labels.min() == 1
    assert (segment(np.full(shape, 7), method=method) == 1).all()
    assert (segment(np.full(shape, np.nan), method=method) == 0).all()


@pytest.mark.parametrize("max_side", [512, 100])
@pytest.mark.parametrize("margin", [1, 2])
def test_a_mask_beside_an_edge_leaves_no_specks(max_side, margin):
    rng = np.random.default_rng(0)
    rows, columns = np.indices((200, 240))
    radius = np.hypot(rows - 100, columns - 120)
    shape = radius + 60 * ndimage.gaussian_filter(rng.normal(size=radius.shape), 4) < 80
    shape = ndimage.binary_fill_holes(measure.label(shape, connectivity=1) == 1)
    image = ndimage.gaussian_filter(shape * np.where(columns < 120, 120.0, 220.0), 0.8)
    is_valid = ndimage.binary_dilation(shape, iterations=margin)
    labels = segment(np.where(is_valid, image, np.nan), max_side=max_side)
    assert_array_equal(labels > 0, is_valid)
    assert labels.max() == 2


def test_masked_mri_slices_have_no_specks(data_home):
    paths = sorted(data_home.glob("mri/*[0-9].png"))
    if not paths:
        pytest.skip("SKLEARN_LOWRANK_DATA has no MRI slices")
    for path in paths:
        with Image.open(path) as file:
            labels = segment(np.ma.masked_equal(file, 0))
        assert np.bincount(labels.ravel())[1:].min() > 16


def test_a_narrow_unmasked_strip_keeps_its_regions():
    image = np.full((60, 200), np.nan)
    image[30:33] = np.repeat([0, 1], 100)
    assert clustering_accuracy(image[30:33] == 1, segment(image)[30:33]) > 0.98


@pytest.mark.parametrize("shape", [(200, 20_000), (20_000, 200), (24, 9000)])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_long_strip_gives_its_two_halves(shape, axis):
    half = np.indices(shape, sparse=True)[axis] >= shape[axis] // 2
    image = np.broadcast_to(half, shape) * np.uint8(200)
    assert_array_equal(segment(image), image // 200 + 1)


def open_with_exif(image, tags):
    exif = b"Exif\0\0II*\0" + struct.pack("<LH", 8, len(tags)) + b"".join(tags) + bytes(4)
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", exif=exif)
    return Image.open(file)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_pil_image_is_segmented_upright(photo, orientation):
    rotation_tag = struct.pack("<HHLHH", 274, 3, 1, orientation, 0)
    mistyped_tag = struct.pack("<HHL4s", 282, 2, 3, b"72")
    expected = segment(np.asarray(ImageOps.exif_transpose(open_with_exif(photo, [rotation_tag]))))
    assert_array_equal(segment(open_with_exif(photo, [rotation_tag])), expected)
    assert_array_equal(segment(open_with_exif(photo, [rotation_tag, mistyped_tag])), expected)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "PA", "RGBa"])
def test_a_pil_images_transparency_is_its_mask(photo, disk, mode):
    image = Image.fromarray(photo[:96, :128]).convert(mode[:-1])
    image.putalpha(Image.fromarray(disk * np.uint8(128)))
    assert_array_equal(segment(image.convert(mode)) > 0, disk)


@given(
    arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=30), elements=st.floats(-9, 9)),
    st.floats(0, 0.5),
    st.sampled_from(["learned", "sobel"]),
    st.sampled_from([None, 7]),
)
def test_any_image_gives_connected_regions(assert_regions, image, fraction, gradient, max_side):
    invalid_mask = np.random.default_rng(0).random(image.shape) < fraction
    labels = segment(np.where(invalid_mask, np.nan, image), gradient=gradient, max_side=max_side)
    assert_regions(labels, image.shape)
    assert_array_equal(labels == 0, invalid_mask)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.array([[0, np.inf], [1, 2]]), "infinite"),
        (np.zeros((40, 40, 40)), "volume"),
        (np.zeros((197, 233, 20)), "Pass channel_axis"),
        (np.zeros((197, 233, 9)), "Pass channel_axis"),
        (np.zeros((2, 8, 8, 3)), "volume"),
        (np.zeros((0, 5)), "empty"),
        (np.zeros(5), "shape"),
        (np.zeros((4, 4), complex), "real numbers"),
        ("photo.jpg", "Read a file"),
        (np.broadcast_to(np.uint8(0), (30_000, 30_000)), "limit of 500,000,000"),
    ],
)
def test_bad_images_name_the_cause(image, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        segment(image)


@pytest.mark.parametrize(
    "options",
    [
        {"n_clusters": 0},
        {"n_clusters": 2.5},
        {"n_clusters": 2, "merge_threshold": 0.5},
        {"merge_threshold": np.nan},
        {"method": "slic"},
        {"gradient": "canny"},
        {"gradient": lambda image: image[1:]},
        {"min_scale": 9, "max_scale": 2},
        {"max_side": 0},
        {"channel_axis": 3},
    ],
)
def test_bad_parameters_are_named(photo, options):
    with pytest.raises((TypeError, ValueError), match=next(iter(options))):
        segment(photo, **options)


def test_segment_runs_without_compilation(tmp_path):
    image = data.coffee()[::8, ::8]
    np.save(tmp_path / "image.npy", image)
    code = (
        "import numpy, sklearn_lowrank;"
        "numpy.save('labels', sklearn_lowrank.segment(numpy.load('image.npy'), max_side=48))"
    )
    variables = {
        "NUMBA_DISABLE_JIT": "1",
        "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
    }
    command = [sys.executable, "-W", "error", "-c", code]
    subprocess.run(command, cwd=tmp_path, env=os.environ | variables, check=True)
    assert_array_equal(np.load(tmp_path / "labels.npy"), segment(image, max_side=48))


def test_segment_starts_without_the_slow_imports():
    code = (
        "import sys, numpy, sklearn_lowrank; sklearn_lowrank.segment(numpy.eye(40));"
        "print(*{'sklearn', 'skimage', 'pandas', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
