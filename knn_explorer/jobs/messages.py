"""What the server and a worker send each other, over a pair of pipes that only they hold.

A request's inputs, such as its table, cross by reference. The worker asks for one when it first
meets it, and keeps it for the next job, and a result that refers to one brings no copy back.
"""

import hashlib
import io
import pickle
import threading
from collections.abc import Callable, Hashable, Mapping
from contextlib import suppress
from typing import IO, Any, NamedTuple


class Packed(NamedTuple):
    """A pickle, with its arrays left where they lie."""

    head: bytes
    buffers: list[Any]

    @classmethod
    def of(
        cls, value: object, inputs: Mapping[Hashable, object], by_value: bool = False
    ) -> "Packed":
        """`by_value` gives equal values the same pickle, whichever of their parts are shared."""
        # A value with two keys goes by its first.
        keys = {id(each): key for key, each in reversed(list(inputs.items()))}
        file, buffers = io.BytesIO(), list[Any]()

        class Pickler(pickle.Pickler):
            def persistent_id(self, part: object) -> Hashable:
                return keys.get(id(part))

        pickler = Pickler(file, 5, buffer_callback=buffers.append)
        pickler.fast = by_value
        pickler.dump(value)
        return cls(file.getvalue(), buffers)

    @property
    def size(self) -> int:
        return len(self.head) + sum(memoryview(each).nbytes for each in self.buffers)

    def unpacked(self, input_of: Callable[[Hashable], object]) -> Any:
        class Unpickler(pickle.Unpickler):
            def persistent_load(self, key: Hashable) -> object:
                return input_of(key)

        return Unpickler(io.BytesIO(self.head), buffers=self.buffers).load()


def digest(value: object, inputs: Mapping[Hashable, object]) -> str:
    """Stands for all of a value's contents, with each input's key in the place of that input."""
    packed = Packed.of(value, inputs, by_value=True)
    found = hashlib.sha256(packed.head)
    for buffer in packed.buffers:
        found.update(buffer.raw())
    return found.hexdigest()[:32]


class Channel:
    """Either method raises one of `CLOSED` once the other process has gone."""

    CLOSED = (EOFError, OSError, pickle.UnpicklingError)

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader, self._writer, self._lock = reader, writer, threading.Lock()

    def send(self, *message: object) -> None:
        with self._lock:
            pickle.dump(message, self._writer, 5)
            self._writer.flush()

    def receive(self) -> Any:
        return pickle.load(self._reader)

    def close(self) -> None:
        for file in (self._writer, self._reader):
            with suppress(OSError):
                file.close()
