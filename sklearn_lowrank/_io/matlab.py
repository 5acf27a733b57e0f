"""MATLAB files: BSDS500's ground truth, and tables."""

import math
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from .._utils.typing import IndexArray
from .extras import import_extra
from .streams import check_byte_count

# A dense or sparse array, a scalar, a string, a list for a cell array or a dict for a struct.
type Variable = Any


def read_variables(source: Path | IO[bytes], *, simplify: bool = False) -> dict[str, Variable]:
    """Return the variables of a file up to version 7, squeezed if ``simplify`` is set."""
    variables = loadmat(source, spmatrix=False, simplify_cells=simplify)
    return {name: value for name, value in variables.items() if not name.startswith("__")}


def read_table_variables(file: IO[bytes]) -> dict[str, Variable]:
    """Return the squeezed variables of a file of any version, after checking their sizes."""
    if matfile_version(file)[0] < 2:
        _check_variable_sizes(whosmat(file))
        return read_variables(file, simplify=True)
    reader = import_extra("pymatreader", "formats", "reading a MATLAB v7.3 file")
    _check_variable_sizes(reader.whosmat(file.name))
    return dict(reader.read_mat(file.name))


def read_ground_truth(source: Path | IO[bytes]) -> list[IndexArray]:
    """Return each annotator's label map from a BSDS500 ground-truth file."""
    variables = read_variables(source)
    if "groundTruth" not in variables:
        raise ValueError(f"no variable 'groundTruth', as BSDS500 has, among {list(variables)}")
    return [
        np.ascontiguousarray(annotation["Segmentation"].item())
        for annotation in variables["groundTruth"].ravel()
    ]


def _check_variable_sizes(variables: Iterable[tuple[str, tuple[int, ...], str]]) -> None:
    for _, shape, matlab_class in variables:
        # A sparse logical matrix is listed as "logical".
        if matlab_class not in ("sparse", "logical"):
            check_byte_count(8 * math.prod(shape))
