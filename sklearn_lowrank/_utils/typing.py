"""Type aliases that several packages share."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:  # Importing scipy.sparse would slow the first call of segment.
    from scipy import sparse

type FloatArray = NDArray[np.floating]
type IndexArray = NDArray[np.integer]
type NumericArray = NDArray[np.integer | np.floating | np.bool_]
type Mask = NDArray[np.bool_]
type LabelMap = NDArray[np.int32]
type ByteImage = NDArray[np.uint8]
type Table = NumericArray | sparse.csr_array
type RandomStateLike = int | np.random.RandomState | None
