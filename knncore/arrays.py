"""Names for the array types that pass between the layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Points: TypeAlias = Floats | sparse.csr_array
"""Rows of float64: C-ordered if dense, with sorted indices and no stored zeros if sparse."""
