"""Kernels that are compiled on first use, cached on disk, and never stale."""

import logging
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event


class _FirstCompile(event.Listener):
    """Says once that the wait is for compiling. A kernel that is cached on disk sends no event."""

    has_spoken = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.has_spoken and module.startswith("knncore."):
            self.has_spoken = True
            logging.getLogger("knncore").warning(
                "knncore is compiling its search for this machine. That takes several seconds, and "
                "the result is kept for next time."
            )

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _FirstCompile())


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
