"""Every browser that the server knows, and the memory budget that they share."""

import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from knn_explorer.hosting.config import MB, config
from knn_explorer.state.browser import Browser
from knn_explorer.state.sources import Upload
from knn_explorer.state.store import Held
from knncore import KNNError

COOKIE = "knn_browser"
_MOST_BROWSERS = 2_000
# A value this small may always replace another, so a full server still tunes and adds a row.
_TRIFLE_BYTES = 2**16
_REMOVED = "your files, added rows and results were removed from the server's memory"
_KEPT = "Your settings are kept."


class Browsers:
    """Memory in use is counted from what is held at that moment, so it can't drift."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._known: dict[str, Browser] = {}
        self._lock = threading.RLock()

    def get(self, cookie: str | None) -> Browser:
        """A tab without a cookie is a browser of its own."""
        with self._lock:
            browser = self._known.get(cookie or "") or Browser()
            self._known[cookie or browser.id] = browser
            browser.last_active = time.monotonic()
            return browser

    def all(self) -> list[Browser]:
        """Longest idle first."""
        with self._lock:
            return sorted(self._known.values(), key=lambda browser: browser.last_active)

    @property
    def bytes(self) -> int:
        return sum(_held(self.all()).values())

    def shared_copy(self, upload: Upload) -> Upload:
        """The same upload, using the bytes of an equal file if one is already held."""
        for browser in self.all():
            if (
                twin := browser.uploads().get(upload.fingerprint)
            ) and twin.content == upload.content:
                return Upload(upload.name, twin.content, upload.fingerprint)
        return upload

    @contextmanager
    def room_for(self, wanted: Held, replacing: Collection[int] = ()) -> Iterator[None]:
        """Make room, or refuse. Take hold of it inside the block, while nobody else can."""
        with self._lock:
            self.require(wanted, replacing)
            yield

    def require(self, wanted: Held, replacing: Collection[int] = ()) -> None:
        """Make room for `wanted`, in place of the objects with these ids, or refuse."""
        if (size := sum(wanted.values())) > self.most_bytes:
            raise KNNError(
                f"This needs about {size / MB:,.0f} MB of memory, and the server has "
                f"{self.most_bytes / MB:,.0f} MB for all tables. Use a sample of the rows."
            )
        is_trifle = bool(replacing) and size < _TRIFLE_BYTES
        if not is_trifle and not self.make_room(dict.fromkeys(replacing, 0) | wanted):
            raise KNNError(
                "Sorry, the server's memory for tables is full just now. Remove one of your "
                "files, use a smaller one, or try again later. The built-in sets still work."
            )

    def make_room(self, wanted: Held) -> bool:
        """Free what those who have left hold, until `wanted` fits. False if it never would."""

        def fits(browsers: list[Browser]) -> bool:
            return sum((_held(browsers) | wanted).values()) <= self.most_bytes

        with self._lock:
            everyone = self.all()
            if fits(everyone):
                return True
            # What a closed tab had parsed can be parsed again, so that goes first.
            for tab in [tab for each in everyone for tab in each.tabs() if not tab.is_connected]:
                tab.close_data()
            here = [browser for browser in everyone if browser.is_here]
            if not fits(here):
                return False
            holding = [browser for browser in everyone if browser.held()]
            for browser in [each for each in holding if each not in here]:
                if fits(holding):
                    break
                browser.free(f"While you were away, {_REMOVED} to make room for others. {_KEPT}")
            return True

    def free_idle(self, seconds: float) -> None:
        """Free the data of those idle for so long. Past a number, the oldest go altogether."""
        with self._lock:
            everyone = self.all()
            for browser in everyone:
                if time.monotonic() - browser.last_active > seconds and browser.held():
                    browser.free(f"After {seconds / 60:g} idle minutes, {_REMOVED}. {_KEPT}")
            old = {
                each for each in everyone[:-_MOST_BROWSERS] if not each.tabs() and not each.held()
            }
            self._known = {key: each for key, each in self._known.items() if each not in old}


def _held(browsers: list[Browser]) -> Held:
    return {key: size for browser in browsers for key, size in browser.held().items()}


browsers = Browsers(config().upload_bytes)
