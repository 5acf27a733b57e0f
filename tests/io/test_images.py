import os
import struct
import zlib

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import skimage.data
import tifffile
from numpy.testing import assert_array_equal
from PIL import ExifTags, Image, ImageOps

from sklearn_lowrank._core.masked_image import MaskedImage
from sklearn_lowrank._io.images import read_image

PHOTO = skimage.data.astronaut()[:200:4, 100:380:4].copy()
DEEP = PHOTO.astype(np.uint16) * 16 + 3
HOLE = np.zeros(PHOTO.shape[:2], bool)
HOLE[5:20, 10:40] = True


def read_array(path):
    image = read_image(path).image
    return MaskedImage(image.values, image.invalid_mask).to_array()


@pytest.mark.parametrize(
    ("name", "mode", "options", "tolerance"),
    [
        ("a.png", "RGB", {}, 0),
        ("a.png", "RGBA", {}, 0),
        ("a.png", "P", {}, 15),
        ("a.gif", "P", {}, 15),
        ("a.bmp", "RGB", {}, 0),
        ("a.webp", "RGB", {"lossless": True}, 0),
        ("a.JPG", "RGB", {"quality": 98}, 4),
        ("a.jpg", "CMYK", {"quality": 98}, 4),
        ("a.jpg", "RGB", {"format": "PNG"}, 0),
        ("a.tif", "RGB", {"compression": "tiff_lzw"}, 0),
        ("a.tif", "RGB", {"compression": "jpeg", "quality": 98}, 4),
        ("a.tif", "YCbCr", {"compression": "jpeg", "quality": 98}, 4),
        ("a.tif", "YCbCr", {}, 2),
        ("a.tif", "CMYK", {}, 0),
        ("a.jp2", "RGB", {}, 0),
        ("a.jp2", "CMYK", {}, 0),
        ("a.ppm", "RGB", {}, 0),
        ("a.avif", "RGB", {"quality": 100, "subsampling": "4:4:4"}, 2),
        ("a.tif", "P", {}, 15),
    ],
)
def test_formats_give_the_colors_a_viewer_shows(tmp_path, name, mode, options, tolerance):
    Image.fromarray(PHOTO).convert(mode).save(tmp_path / name, **options)
    image = read_array(tmp_path / name)
    assert image.shape == PHOTO.shape
    assert abs(image.astype(int) - PHOTO).mean() <= tolerance


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    ("name", "mode"),
    [
        ("a.jpg", "RGB"),
        ("a.tif", "RGB"),
        ("a.tif", "CMYK"),
        ("a.png", "I;16"),
        ("a.tif", "YCbCr"),
        ("a.avif", "RGB"),
    ],
)
def test_orientation_is_applied(tmp_path, orientation, name, mode):
    image = Image.fromarray(DEEP[..., 0] if mode == "I;16" else PHOTO).convert(mode)
    exif = image.getexif()
    exif[ExifTags.Base.Orientation] = orientation
    image.save(tmp_path / name, exif=exif, quality=100, subsampling="4:4:4")
    expected = ImageOps.exif_transpose(image).convert("I;16" if mode == "I;16" else "RGB")
    np.testing.assert_allclose(read_array(tmp_path / name).astype(int), expected, atol=5)


@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0].copy()], ids=["color", "gray"])
def test_16_bit_png_keeps_its_values(tmp_path, pixels):
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(pixels))
    assert_array_equal(read_array(tmp_path / "a.png"), pixels, strict=True)


@pytest.mark.parametrize("dtype", ["u2", "i2", "u4", "f4", "f8"])
@pytest.mark.parametrize(
    ("n_channels", "channels_first", "options"),
    [
        (3, False, {"photometric": "rgb", "compression": "lzw"}),
        (3, True, {"photometric": "rgb", "planarconfig": "separate", "byteorder": ">"}),
        (5, False, {"photometric": "minisblack", "planarconfig": "contig", "bigtiff": True}),
        (4, True, {"photometric": "minisblack", "ome": True, "metadata": {"axes": "CYX"}}),
        (2, True, {"photometric": "minisblack", "metadata": {"axes": "CYX"}}),
    ],
)
def test_tiff_keeps_its_values_and_channels(tmp_path, dtype, n_channels, channels_first, options):
    pixels = np.dstack([DEEP, DEEP // 2])[..., :n_channels].astype(dtype)
    stored = np.moveaxis(pixels, 2, 0) if channels_first else pixels
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    assert_array_equal(read_array(tmp_path / "a.tif"), pixels, strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("colors", [PHOTO, PHOTO[..., 0], DEEP, DEEP[..., 0]])
def test_alpha_becomes_a_mask(tmp_path, name, colors):
    pixels = np.dstack([colors, ~HOLE * np.iinfo(colors.dtype).max]).astype(colors.dtype)
    if name == "a.png":
        (tmp_path / name).write_bytes(imagecodecs.png_encode(pixels))
    else:
        kind = "rgb" if colors.ndim == 3 else "minisblack"
        tifffile.imwrite(tmp_path / name, pixels, photometric=kind, extrasamples=["unassalpha"])
    image = read_array(tmp_path / name)
    assert_array_equal(image.data, colors)
    assert (np.atleast_3d(image.mask) == HOLE[..., None]).all()


@pytest.mark.parametrize("mode", ["P", "L", "I;16"])
def test_a_transparent_value_becomes_a_mask(tmp_path, mode):
    Image.fromarray(HOLE.astype(np.uint8)).convert(mode).save(tmp_path / "a.png", transparency=1)
    assert_array_equal(np.atleast_3d(read_array(tmp_path / "a.png").mask)[..., 0], HOLE)


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png", "a.webp"])
def test_several_pages_are_refused(tmp_path, name):
    pages = [Image.fromarray(page) for page in (PHOTO, PHOTO[::-1])]
    pages[0].save(tmp_path / name, save_all=True, append_images=pages[1:])
    with pytest.raises(ValueError, match="pages"):
        read_array(tmp_path / name)


def test_a_phone_jpeg_with_a_preview_is_one_image(tmp_path):
    image = Image.fromarray(PHOTO)
    image.save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[image.reduce(2)])
    assert read_array(tmp_path / "a.jpg").shape == PHOTO.shape


def test_the_pixel_limit_is_checked_from_the_header(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", None)
    for name in ("a.png", "a.tif"):
        Image.fromarray(PHOTO).save(tmp_path / name)
    png = bytearray((tmp_path / "a.png").read_bytes())
    png[16:24] = struct.pack(">II", 90_000, 90_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+b") as tiff:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            tiff.pages[0].tags[tag].overwrite(90_000)
    for name in ("a.png", "a.tif"):
        with pytest.raises(ValueError, match="limit of 500,000,000 pixels"):
            read_array(tmp_path / name)


def encode_netpbm(magic, values, maximum):
    header = f"{magic}\n# comment\n{values.shape[1]} {values.shape[0]} {maximum}\n".encode()
    if magic in ("P2", "P3"):
        return header + " ".join(map(str, values.ravel())).encode()
    return header + values.astype(">u2" if maximum > 255 else "u1").tobytes()


def encode_jpeg_2000(values, **options):
    return imagecodecs.jpeg2k_encode(np.ascontiguousarray(values), reversible=True, **options)


FIVE_BANDS = np.dstack([DEEP, DEEP[..., :2] // 2])


@pytest.mark.parametrize(
    ("values", "encode"),
    [
        (DEEP, encode_jpeg_2000),
        (DEEP, lambda values: encode_jpeg_2000(values, codecformat="j2k")),
        (DEEP[..., 0], lambda values: encode_jpeg_2000(values, bitspersample=15)),
        (FIVE_BANDS, encode_jpeg_2000),
        (FIVE_BANDS[..., :4], lambda values: encode_jpeg_2000(values, codecformat="j2k")),
        (DEEP, lambda values: encode_netpbm("P6", values, 65535)),
        (DEEP, lambda values: encode_netpbm("P3", values, 4095)),
        (DEEP[..., 0], lambda values: encode_netpbm("P5", values, 4095)),
        (DEEP[..., 0], lambda values: encode_netpbm("P5", values, 65535)),
        (PHOTO[..., 0] // 4, lambda values: encode_netpbm("P5", values, 63)),
        (PHOTO[..., 0] // 4, lambda values: encode_netpbm("P2", values, 63)),
        (DEEP, lambda values: imagecodecs.avif_encode(values, 100, bitspersample=12, speed=10)),
    ],
)
def test_stored_values_are_not_rescaled(tmp_path, values, encode):
    (tmp_path / "a").write_bytes(encode(values))
    assert_array_equal(read_array(tmp_path / "a"), values, strict=True)


@pytest.mark.parametrize("name", ["a.jp2", "a.avif", "a.webp"])
def test_alpha_of_other_formats_becomes_a_mask(tmp_path, name):
    Image.fromarray(np.dstack([PHOTO, np.uint8(255) * ~HOLE])).save(tmp_path / name, quality=100)
    image = read_image(tmp_path / name).image
    assert image.band_count == 3
    assert_array_equal(image.invalid_mask, HOLE)


@pytest.mark.parametrize("orientation", [1, 6])
def test_heic_is_upright(tmp_path, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    heif = pillow_heif.from_bytes("RGB", PHOTO.shape[1::-1], PHOTO.tobytes())
    heif.save(tmp_path / "a.heic", quality=-1, chroma=444, exif=exif.tobytes())
    expected = np.rot90(PHOTO, -1) if orientation == 6 else PHOTO
    np.testing.assert_allclose(read_array(tmp_path / "a.heic").astype(int), expected, atol=3)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.jp2", "a.avif", "a.webp", "a.ppm", "a.bmp"])
def test_a_truncated_file_is_an_error(tmp_path, name):
    Image.fromarray(PHOTO).save(tmp_path / name)
    os.truncate(tmp_path / name, (tmp_path / name).stat().st_size * 3 // 4)
    with pytest.raises((OSError, ValueError)):
        read_image(tmp_path / name)


def test_a_png_with_a_wrong_checksum_is_an_error(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "a.png")
    data = bytearray((tmp_path / "a.png").read_bytes())
    data[-13] ^= 1  # The last byte of the pixel data's CRC.
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(OSError, match="checksum"):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
def test_a_jpeg_with_lost_data_is_an_error_and_one_with_stray_bytes_a_warning(tmp_path, mode):
    path = tmp_path / "a.jpg"
    Image.fromarray(PHOTO).convert(mode).save(path, quality=95)
    data, expected = path.read_bytes(), read_array(path)
    with Image.open(path) as image:
        assert_array_equal(expected, image.convert(mode.replace("CMYK", "RGB")))
    path.write_bytes(data[:-500] + data[-2:])
    with pytest.raises(OSError, match="damaged"):
        read_image(path)
    path.write_bytes(data[:-2] + b"stray bytes from a webcam" + data[-2:])
    with pytest.warns(UserWarning, match="extraneous"):
        assert_array_equal(read_array(path), expected)
