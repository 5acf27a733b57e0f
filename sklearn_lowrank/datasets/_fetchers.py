"""Data sets that are read from a local directory, and downloaded into it when missing."""

import os
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pooch
from skimage.io import imread
from sklearn.utils import Bunch

from .._io.matlab import read_ground_truth, read_variables
from .._utils.typing import ByteImage, FloatArray, IndexArray

type DataHome = str | os.PathLike[str] | None


class Source(NamedTuple):
    url: str
    sha256: str


_TABLES = "https://raw.githubusercontent.com/jundongl/scikit-feature/master/skfeature/data"
SOURCES = {
    "BSDS500": Source(
        "https://www2.eecs.berkeley.edu/Research/Projects/CS/vision/grouping/BSR/BSR_bsds500.tgz",
        "97e49d31764f3912f0c4122707d53062ac9e783ba0f095e447a4d53c1a41af8e",
    ),
    "Yale": Source(
        f"{_TABLES}/Yale.mat", "cccd29abd2c520dd5cc8ff7645b422c2bdadd59406a6b6a0239143d9d44afcf3"
    ),
    "ORL": Source(
        f"{_TABLES}/ORL.mat", "e257ec36002e48688ed7f3b9fda13f479f2fd98864fa0672d1353eda1912b189"
    ),
}


def fetch_bsds500(
    split: str,
    *,
    data_home: DataHome = None,
    download_if_missing: bool = True,
    return_X_y: bool = False,
) -> Bunch | tuple[list[ByteImage], list[list[IndexArray]]]:
    """Load photographs, each with several human segmentations, from BSDS500.

    The data set [1]_ is for non-commercial research and education. The download is 71 MB.

    Parameters
    ----------
    split : {"train", "val", "test"}
        These hold 200, 100 and 200 photographs.
    data_home : path, default=None
        The directory that holds ``BSDS500/data``. By default ``$SKLEARN_LOWRANK_DATA``, else
        the user's cache.
    download_if_missing : bool, default=True
        If False, missing data raises an ``OSError``. So does a split that is missing from
        an existing ``BSDS500`` directory, which is never changed.
    return_X_y : bool, default=False
        Return ``(images, truths)``.

    Returns
    -------
    Bunch
        ``images``, a list of uint8 RGB arrays; ``truths``, for each image a list of label
        maps; ``ids``, the file names without extension, sorted as text.

    References
    ----------
    .. [1] Arbeláez, Maire, Fowlkes and Malik, "Contour detection and hierarchical image
       segmentation", IEEE TPAMI, 2011.

    Examples
    --------
    >>> images, truths = fetch_bsds500("val", return_X_y=True)  # doctest: +SKIP
    """
    if split not in ("train", "val", "test"):
        raise ValueError(f"split must be 'train', 'val' or 'test', got {split!r}.")
    root = _resolve_data_home(data_home) / "BSDS500"
    if not root.exists():
        _check_download_allowed(root, download_if_missing)
        _download_bsds500(root)
    image_directory = root / "data" / "images" / split
    ids = sorted(path.stem for path in image_directory.glob("[!.]*.jpg"))
    if not ids:
        raise FileNotFoundError(
            f"This copy of BSDS500 has no {split!r} split: there is no photograph in "
            f"{image_directory}. Set another data_home to download the whole data set."
        )
    images = [imread(image_directory / f"{name}.jpg") for name in ids]
    truth_directory = root / "data" / "groundTruth" / split
    truths = [read_ground_truth(truth_directory / f"{name}.mat") for name in ids]
    return (images, truths) if return_X_y else Bunch(images=images, truths=truths, ids=ids)


def fetch_yale(
    *, data_home: DataHome = None, download_if_missing: bool = True, return_X_y: bool = False
) -> Bunch | tuple[FloatArray, IndexArray]:
    """Load the Yale Face Database: 165 crops of 15 people, 32 x 32 pixels, for research use.

    Parameters
    ----------
    data_home : path, default=None
        The directory that holds ``tables/Yale.mat``. By default ``$SKLEARN_LOWRANK_DATA``, else
        the user's cache.
    download_if_missing : bool, default=True
        If False, missing data raises an ``OSError``.
    return_X_y : bool, default=False
        Return ``(data, target)``.

    Returns
    -------
    Bunch
        ``images``, upright, of shape (165, 32, 32), floats from 0 to 255; ``data``, the same
        with each image as a row; ``target``, the person, from 0.

    Examples
    --------
    >>> X, y = fetch_yale(return_X_y=True)  # doctest: +SKIP
    """
    return _fetch_faces("Yale", data_home, download_if_missing, return_X_y)


def fetch_orl(
    *, data_home: DataHome = None, download_if_missing: bool = True, return_X_y: bool = False
) -> Bunch | tuple[FloatArray, IndexArray]:
    """Load the ORL faces: 400 crops of 40 people, 32 x 32 pixels, for research use.

    The images are by AT&T Laboratories Cambridge.

    Parameters
    ----------
    data_home : path, default=None
        The directory that holds ``tables/ORL.mat``. By default ``$SKLEARN_LOWRANK_DATA``, else
        the user's cache.
    download_if_missing : bool, default=True
        If False, missing data raises an ``OSError``.
    return_X_y : bool, default=False
        Return ``(data, target)``.

    Returns
    -------
    Bunch
        ``images``, upright, of shape (400, 32, 32), floats from 0 to 255; ``data``, the same
        with each image as a row; ``target``, the person, from 0.

    Examples
    --------
    >>> X, y = fetch_orl(return_X_y=True)  # doctest: +SKIP
    """
    return _fetch_faces("ORL", data_home, download_if_missing, return_X_y)


def _fetch_faces(
    name: str, data_home: DataHome, download_if_missing: bool, return_X_y: bool
) -> Bunch | tuple[FloatArray, IndexArray]:
    path = _resolve_data_home(data_home) / "tables" / f"{name}.mat"
    if not path.exists():
        _check_download_allowed(path, download_if_missing)
        pooch.retrieve(*SOURCES[name], fname=path.name, path=path.parent)
    variables = read_variables(path)
    # MATLAB flattens an image column by column.
    images = np.ascontiguousarray(variables["X"].reshape(-1, 32, 32).swapaxes(1, 2), dtype=float)
    data = images.reshape(len(images), -1)
    target = variables["Y"].ravel().astype(np.intp) - 1
    return (data, target) if return_X_y else Bunch(data=data, target=target, images=images)


def _resolve_data_home(data_home: DataHome) -> Path:
    directory = data_home or os.environ.get("SKLEARN_LOWRANK_DATA")
    return Path(directory or pooch.os_cache("sklearn-lowrank")).expanduser()


def _check_download_allowed(path: Path, download_if_missing: bool) -> None:
    if not download_if_missing:
        raise FileNotFoundError(f"{path} is missing and download_if_missing is False.")


def _download_bsds500(root: Path) -> None:
    """Extract beside ``root`` and rename, so that a directory of that name is always complete."""
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent, prefix=".download-") as staging:
        archive = pooch.retrieve(*SOURCES["BSDS500"], path=staging, progressbar=True)
        with tarfile.open(archive) as files:
            members = [file for file in files if file.name.startswith("BSR/BSDS500/data/")]
            files.extractall(staging, members, filter="data")
        try:
            Path(staging, "BSR", "BSDS500").rename(root)
        except OSError:
            if not root.exists():  # Otherwise another process finished first.
                raise
