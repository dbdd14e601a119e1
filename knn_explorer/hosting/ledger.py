"""The server-wide memory budget for visitors' tables."""

import threading

from knn_explorer.hosting.config import MB
from knncore import KNNError


class Ledger:
    """Bytes held, by visitor and by what they are held for."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._held: dict[str, dict[str, int]] = {}
        # Re-entrant, since the garbage collector may release a visitor from inside a claim.
        self._lock = threading.RLock()

    @property
    def bytes(self) -> int:
        with self._lock:
            return sum(sum(held.values()) for held in list(self._held.values()))

    def claim(self, owner: str, purpose: str, size: int) -> None:
        """Hold `size` bytes in place of what was held for that purpose, or refuse."""
        with self._lock:
            if size > self.most_bytes:
                raise KNNError(
                    f"This table needs about {size / MB:,.0f} MB of memory, and the server has "
                    f"{self.most_bytes / MB:,.0f} MB for all tables. Use a sample of the rows."
                )
            held = self._held.setdefault(owner, {})
            if self.bytes - held.get(purpose, 0) + size > self.most_bytes:
                raise KNNError(
                    "Sorry, the server's memory for tables is full just now. Try again in a few "
                    "minutes, or use a smaller file. The built-in sets still work."
                )
            held[purpose] = size

    def settle(self, owner: str, **sizes: int) -> None:
        """Record what is in fact held now, which nobody can be refused."""
        with self._lock:
            self._held.setdefault(owner, {}).update(sizes)

    def release(self, owner: str) -> None:
        with self._lock:
            self._held.pop(owner, None)
