"""How the search kernels are compiled."""

from pathlib import Path
from typing import Any

import numpy as np
from numba import njit

from knncore.compiling import kernels_of
from knncore.space import geometry, warping

# Kernels allocate nothing, so they can do without numba's reference counts (`_nrt`), which would
# cost an atomic operation each time an array is passed on.
_OPTIONS: Any = {"nogil": True, "error_model": "numpy", "_nrt": False}
INLINED: Any = {**_OPTIONS, "forceinline": True}

_INTERNAL: Any = {**INLINED, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}

_SOURCES = sorted(Path(__file__).parents[1].rglob("*.py"))
_SOURCES += [Path(geometry.__file__), Path(warping.__file__)]

kernel = kernels_of(_SOURCES, **_OPTIONS)

inlined = njit(**_INTERNAL)
"""A part of a kernel, compiled and cached within it. Python can't call one."""

unsigned: Any = np.uint64
"""Around an index in a hot loop, it spares the test for counting from the end."""
