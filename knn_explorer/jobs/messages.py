"""What the server and a worker send each other, over a pair of pipes that only they hold.

A request's inputs, such as its table, cross by reference. The worker asks for one when it first
meets it, and keeps it for the next job, and a result that refers to one brings no copy back.
"""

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
    def of(cls, value: object, inputs: Mapping[Hashable, object]) -> "Packed":
        keys = {id(each): key for key, each in inputs.items() if each is not None}
        file, buffers = io.BytesIO(), list[Any]()

        class Pickler(pickle.Pickler):
            def persistent_id(self, part: object) -> Hashable:
                return keys.get(id(part))

        Pickler(file, 5, buffer_callback=buffers.append).dump(value)
        return cls(file.getvalue(), buffers)

    @property
    def size(self) -> int:
        return len(self.head) + sum(memoryview(each).nbytes for each in self.buffers)

    def unpacked(self, input_of: Callable[[Hashable], object]) -> Any:
        class Unpickler(pickle.Unpickler):
            def persistent_load(self, key: Hashable) -> object:
                return input_of(key)

        return Unpickler(io.BytesIO(self.head), buffers=self.buffers).load()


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
