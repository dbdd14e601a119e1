"""Writes a file whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copymode
from typing import IO

from knncore.errors import KNNError


@contextmanager
def written_whole(path: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only if the block ends without an error."""
    given = Path(path).expanduser()
    try:
        if given.exists() and not given.is_file():
            # A pipe or a device must not be replaced.
            with given.open("wb") as file:
                yield file
            return
        target = given.resolve()
        draft = target.with_name(f".{secrets.token_hex(8)}.part")
        try:
            with draft.open("xb") as file:
                if target.exists():
                    copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise KNNError(
            f"'{path}' can't be written ({error.strerror}). Choose another path."
        ) from error
