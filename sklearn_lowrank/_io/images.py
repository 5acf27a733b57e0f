"""Image files, read upright and with their stored values. The format is told by the contents."""

import os
import re
import struct
import warnings
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, UnidentifiedImageError
from PIL import ImageFile as PillowFile

from .._core.masked_image import (
    MaskedImage,
    apply_orientation,
    as_masked_image,
    is_channels_last,
    read_exif_orientation,
)
from .._utils.typing import NumericArray
from .extras import import_extra
from .image_file import ImageFile, check_image_size
from .streams import open_input, read_header

JPEG_SIGNATURE = b"\xff\xd8\xff"
_JPEG_DATA_LOSS = re.compile(r"premature end|bad .* code|instead of RST", re.IGNORECASE)
_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_JPEG_2000_SIGNATURE = b"\0\0\0\x0cjP  "
_JPEG_2000_CMYK_BOX = b"colr\1\0\0\0\0\0\x0c"
_JPEG_2000_CODESTREAM = b"\xff\x4f\xff\x51"
_HEIF_SIGNATURE = re.compile(rb"....ftyp(?!.*avi[fs])(hei[cxms]|hev[cx]|m[is]f1)", re.DOTALL)
_PNG_BIT_DEPTH_OFFSET = 24


def read_image(path: str | os.PathLike[str], channel_axis: int | None = None) -> ImageFile:
    with open_input(Path(path)) as file:
        return decode_image(file, channel_axis)


def decode_image(
    file: IO[bytes], channel_axis: int | None = None, *, keep_palette: bool = False
) -> ImageFile:
    """Decode the one image in a seekable file.

    ``channel_axis`` applies to arrays and TIFF stacks that do not say which axis holds bands.
    Raises ValueError for an unsupported or oversized image, and OSError for a damaged file.
    """
    try:
        return _decode_by_signature(file, channel_axis, keep_palette)
    except (EOFError, RuntimeError, SyntaxError, struct.error) as error:  # As codecs report damage.
        raise OSError(f"the image file is damaged or truncated: {error}") from error


def _decode_by_signature(
    file: IO[bytes], channel_axis: int | None, keep_palette: bool
) -> ImageFile:
    header = read_header(file)
    if not header:
        raise ValueError("the file is empty")
    if header.startswith(_TIFF_SIGNATURES):
        from .tiff import read_tiff

        return read_tiff(file, channel_axis, keep_palette)
    if header.startswith((_JPEG_2000_SIGNATURE, _JPEG_2000_CODESTREAM)):
        return ImageFile(_decode_jpeg_2000(file))
    if _HEIF_SIGNATURE.match(header):
        return ImageFile(_decode_heif(file))
    if header.startswith(np.lib.format.MAGIC_PREFIX):
        return ImageFile(_load_array(file, channel_axis))
    return ImageFile(_decode_with_pillow(file, header, keep_palette))


def _decode_with_pillow(file: IO[bytes], header: bytes, keep_palette: bool) -> MaskedImage:
    try:
        image = Image.open(file)
    except UnidentifiedImageError:
        if header.startswith(JPEG_SIGNATURE):
            raise ValueError(
                "the JPEG file is damaged, or has more than 8 bits, which is not supported"
            ) from None
        raise ValueError(
            "not a readable image; the supported formats include JPEG, PNG, TIFF, WebP, HEIC, "
            "AVIF, JPEG 2000, BMP and GIF"
        ) from None
    check_image_size(image.height, image.width)
    # A camera's JPEG may carry previews or a depth map, and a PSD its layers.
    if getattr(image, "is_animated", False) and image.format not in ("MPO", "PSD"):
        raise ValueError("has several pages or frames; save each as a file of its own")
    if image.format == "PNG":
        image.verify()  # Decoding alone does not check the pixel data's checksums.
        image = Image.open(file)
    if keep_palette and image.mode == "P":
        indices = apply_orientation(np.asarray(image), read_exif_orientation(image))
        return MaskedImage.from_bands(indices)
    values = _decode_stored_values(image, file, header)
    if values is None:
        return MaskedImage.from_pil(image)
    values = apply_orientation(values, read_exif_orientation(image))
    return MaskedImage.from_bands(values, has_alpha=values.shape[2:] in ((2,), (4,)))


def _decode_stored_values(
    image: PillowFile.ImageFile, file: IO[bytes], header: bytes
) -> NumericArray | None:
    """Decode the formats whose values Pillow would rescale or invent; else return None."""
    if image.format in ("JPEG", "MPO"):
        return _decode_jpeg(file, image.mode)
    if image.format == "PPM" and image.mode in ("L", "I", "RGB"):
        return _decode_netpbm(image, file, is_text=header[:2] in (b"P2", b"P3"))
    if image.format == "AVIF" or (image.format == "PNG" and header[_PNG_BIT_DEPTH_OFFSET] == 16):
        import imagecodecs

        file.seek(0)
        decode = imagecodecs.avif_decode if image.format == "AVIF" else imagecodecs.png_decode
        return np.asarray(decode(file.read()))
    return None


def _decode_jpeg(file: IO[bytes], mode: str) -> NumericArray | None:
    """Pillow discards libjpeg's reports of damage, and fills the lost blocks with gray."""
    from simplejpeg import decode_jpeg

    file.seek(0)
    try:
        values = decode_jpeg(file.read(), "GRAY" if mode == "L" else mode, strict=True)
    except ValueError as error:
        if _JPEG_DATA_LOSS.search(str(error)):
            raise OSError(f"the image file is damaged or truncated: {error}") from error
        if str(error).startswith("Corrupt"):  # Such as stray bytes, which some cameras write.
            warnings.warn(str(error), stacklevel=1)
        return None
    return None if mode == "CMYK" else np.asarray(values)


def _decode_netpbm(image: PillowFile.ImageFile, file: IO[bytes], is_text: bool) -> NumericArray:
    codec, _, offset, arguments = image.tile[0]
    is_16_bit = image.mode == "I" or (codec != "raw" and int(arguments[-1]) > 255)  # type: ignore[index]
    dtype = np.dtype(">u2" if is_16_bit else "u1")
    shape = (image.height, image.width, len(image.getbands()))
    count = int(np.prod(shape))
    file.seek(offset)
    if is_text:
        values = np.fromstring(re.sub(rb"#.*", b"", file.read()), dtype.newbyteorder("="), sep=" ")
    else:
        data = file.read(count * dtype.itemsize)
        values = np.frombuffer(data, dtype, len(data) // dtype.itemsize)
    if len(values) < count:
        raise OSError("the image file is truncated")
    return values[:count].astype(dtype.newbyteorder("=")).reshape(shape)


def _decode_jpeg_2000(file: IO[bytes]) -> MaskedImage:
    """Pillow would rescale the values, and take any fourth band for alpha."""
    from imagecodecs import jpeg2k_decode

    data = file.read()
    start = data.find(_JPEG_2000_CODESTREAM)
    if not 0 <= start <= len(data) - 42:
        raise OSError("the image file is truncated")
    right, bottom, left, top, band_count = struct.unpack_from(">8x4I16xH", data, start)
    check_image_size(bottom - top, right - left, band_count)
    if _JPEG_2000_CMYK_BOX in data[:start]:
        return MaskedImage.from_pil(Image.open(file))
    has_alpha = False
    if (box := data.find(b"cdef", 0, start)) >= 0:  # Three numbers a band; the second is its type.
        (entry_count,) = struct.unpack_from(">H", data, box + 4)
        entries = struct.iter_unpack(">3H", data[box + 6 : box + 6 + 6 * entry_count])
        has_alpha = any(band == band_count - 1 and kind in (1, 2) for band, kind, _ in entries)
    return MaskedImage.from_bands(jpeg2k_decode(data, planar=False), has_alpha=has_alpha)


def _decode_heif(file: IO[bytes]) -> MaskedImage:
    """Decode the primary image, which libheif rotates upright."""
    pillow_heif = import_extra("pillow_heif", "formats", "reading a HEIC image")
    image = pillow_heif.open_heif(file, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    check_image_size(*reversed(image.size))
    return MaskedImage.from_bands(np.array(image), has_alpha=image.has_alpha)


def _load_array(file: IO[bytes], channel_axis: int | None) -> MaskedImage:
    array = np.load(file)
    if array.ndim == 3 and channel_axis is None and not is_channels_last(array.shape):
        raise ValueError(f"has shape {array.shape}; give --channel-axis if one axis holds bands")
    return as_masked_image(array, channel_axis)
