"""The GeoTIFF tags that position an image on a map."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._utils.typing import FloatArray

if TYPE_CHECKING:
    from tifffile import TiffPage

# As tifffile writes them: code, data type, count, value, and whether for the first page only.
type TiffTag = tuple[int | str, int | str, int | None, object, bool]

GDAL_NODATA_TAG = 42113
_PIXEL_SCALE_TAG, _TIE_POINT_TAG, _TRANSFORMATION_TAG = 33550, 33922, 34264
_GEO_KEY_TAGS = (34735, 34736, 34737)
_RPC_TAG = 50844
_PIXEL_IS_POINT = 2
_USER_DEFINED_CODE = 32767


class Georeference(NamedTuple):
    tags: list[TiffTag]
    # (2, 3), from (column, row, 1) at pixel corners to map (x, y). None for control points.
    transform: FloatArray | None
    epsg_code: int | None


def read_georeference(page: TiffPage) -> Georeference | None:
    location_codes = (_PIXEL_SCALE_TAG, _TIE_POINT_TAG, _TRANSFORMATION_TAG, _RPC_TAG)
    if not any(code in page.tags for code in location_codes):
        return None
    tags: list[TiffTag] = [
        tag.astuple() for tag in page.tags if tag.code in (*location_codes, *_GEO_KEY_TAGS)
    ]
    keys = page.geotiff_tags or {}
    transform = _read_transform(page)
    if transform is not None and keys.get("GTRasterTypeGeoKey") == _PIXEL_IS_POINT:
        transform[:, 2] -= transform[:, :2].sum(axis=1) / 2
    is_projected = keys.get("GTModelTypeGeoKey") == 1 or "ProjectedCSTypeGeoKey" in keys
    code = int(keys.get("ProjectedCSTypeGeoKey" if is_projected else "GeographicTypeGeoKey", 0))
    return Georeference(tags, transform, code if 0 < code < _USER_DEFINED_CODE else None)


def _read_transform(page: TiffPage) -> FloatArray | None:
    matrix, scale, tie_point = map(
        page.tags.valueof, (_TRANSFORMATION_TAG, _PIXEL_SCALE_TAG, _TIE_POINT_TAG)
    )
    if matrix is not None:
        return np.reshape(matrix, (4, 4))[:2, [0, 1, 3]]
    if scale is None or tie_point is None:
        return None
    column, row, _, x, y = np.ravel(tie_point)[:5]
    return np.array([[scale[0], 0, x - column * scale[0]], [0, -scale[1], y + row * scale[1]]])
