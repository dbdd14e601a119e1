"""Kernels that are compiled on first use, cached on disk, and never stale."""

import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from numba import njit


def kernels_of(sources: Iterable[str | Path], **options: Any) -> Callable[[Any], Any]:
    """A decorator for kernels that call code, or read constants, from the files `sources`.

    Numba notices a change only in the kernel's own file, and would go on using old copies of parts
    from other files. So the cached name carries a checksum of them all.
    """
    checksum = zlib.crc32(b"".join(Path(source).read_bytes() for source in sources))

    def compiled(function: Any) -> Any:
        function.__qualname__ += f"_{checksum:08x}"
        try:
            return njit(**options, cache=True)(function)
        except RuntimeError:
            # Numba found no folder that it can write to, so each process compiles for itself.
            return njit(**options)(function)

    return compiled
