"""Settings as they are stored: the same names and values in a link and in a settings file."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_type_hints

from knn_explorer.session import picks as carried
from knn_explorer.session.codecs import Codec, ColumnNames
from knn_explorer.session.migrations import (
    VERSION,
    on_todays_tabs,
    with_defaults_of,
    with_guesses_of,
    with_released_encoding,
)
from knn_explorer.session.settings import CODECS, DEFAULTS, UPLOAD, Settings
from knncore import KNNError, Pick
from knncore.data import Table
from knncore.data.wording import shortened

FILE_FORMAT = "knn-explorer-settings"
MAX_SETTINGS_BYTES = 2**20
_PICKS = "picks"
# A page's option is a word, a number, a flag, or a list of them. Its control checks it.
_Scalar = bool | int | float | str
_OPTION = Codec(_Scalar | tuple[_Scalar, ...])
_UNQUOTED = {name for name, kind in get_type_hints(Settings).items() if kind in (str, str | None)}


@dataclass(frozen=True)
class Stored:
    """Values not yet checked. Those that name columns can't be, until the table is at hand."""

    values: dict[str, Any] = field(default_factory=dict)
    is_link: bool = False
    version: int = VERSION
    picked: Any = None
    """The picks that the model comes from. Before version 3, the page that picked it."""

    @classmethod
    def of(cls, values: Mapping[str, Any], is_link: bool, version: int) -> "Stored":
        values = on_todays_tabs(with_defaults_of(version, dict(values)))
        return cls(values, is_link, version, values.pop("tuned" if version < 3 else _PICKS, None))

    def picks(self, names: list[str]) -> list[Pick]:
        """Raises ValueError for a bad one."""
        return carried.decoded(self.picked or [], self._columns(names))

    def _columns(self, names: list[str] | None) -> ColumnNames:
        return ColumnNames(names, self.is_link and self.values.get("data") == UPLOAD)

    def settings(self, names: list[str] | None) -> tuple[Settings, list[str]]:
        """The good values and a notice for each bad one. `names` are the table's columns."""
        columns = self._columns(names)
        good, notices = {}, []
        for name, stored in self.values.items():
            if (codec := _codec(name)) is None:
                notices.append(f"There is no setting “{_shown(name, 40)}”, so it was ignored.")
                continue
            try:
                good[name] = codec.decode(stored, columns)
            except (ValueError, RecursionError):
                notices.append(bad_value_notice(name, stored))
        return DEFAULTS.changed(**good), notices

    def opened(self, read: Callable[[Settings], Table]) -> tuple[Settings, list[str]]:
        """As `settings`, with the meaning that they had when stored. `read` gives their table."""
        reading = with_released_encoding(self.table(), read) if self.version < 3 else self.table()
        frame = read(reading).frame
        settings, notices = self.settings(list(frame.columns))
        settings = settings.changed(encoding=reading.encoding)
        return with_guesses_of(self.version, settings, frame), notices

    def trusted(self) -> Settings:
        """Without the table, for the store's own values, which were checked as they went in."""
        return self.settings(None)[0]

    def table(self) -> Settings:
        """Only those that say which table it is, and how to read it."""
        return DEFAULTS.changed(**self.trusted().group("table"))


def bad_value_notice(name: str, value: object) -> str:
    return f"“{_shown(value, 40)}” is not a valid {_shown(name, 40)}, so the default is used."


def to_link(settings: Settings, names: list[str], picks: Sequence[Pick] = ()) -> dict[str, str]:
    """The query of an address: the version, and whatever differs from the defaults."""
    values = _values(settings, ColumnNames(names, settings.data == UPLOAD), picks)
    query = {name: _link_text(name, value) for name, value in values.items()}
    return {"v": str(VERSION), **query}


def from_link(query: Mapping[str, str]) -> Stored:
    values = {name: _link_value(name, text) for name, text in query.items()}
    version = _checked_version(values.pop("v", VERSION), "link")
    return Stored.of(values, True, version)


def to_document(settings: Settings, picks: Sequence[Pick] = ()) -> dict[str, Any]:
    values = _values(settings, ColumnNames(), picks)
    return {"format": FILE_FORMAT, "version": VERSION, "settings": values}


def to_file(settings: Settings, picks: Sequence[Pick] = ()) -> str:
    return json.dumps(to_document(settings, picks), indent=2, ensure_ascii=False) + "\n"


def from_file(content: bytes) -> Stored:
    if len(content) > MAX_SETTINGS_BYTES:
        raise KNNError("This is over 1 MB, too large for a settings file. Choose the saved file.")
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise KNNError(f"This is not JSON ({error}). Choose a saved settings file.") from error
    return from_document(parsed)


def from_document(parsed: Any) -> Stored:
    is_ours = isinstance(parsed, dict) and parsed.get("format") == FILE_FORMAT
    if not is_ours or not isinstance(parsed.get("settings"), dict):
        raise KNNError("This JSON is not KNN Explorer's settings. Choose a saved settings file.")
    version = _checked_version(parsed.get("version"), "settings file")
    return Stored.of(parsed["settings"], False, version)


def _checked_version(version: Any, what: str) -> int:
    if version not in range(1, VERSION + 1):
        raise KNNError(
            f"This {what} has format version {_shown(version, 20)}, and this KNN Explorer reads "
            f"up to version {VERSION}. Open it in a newer release."
        )
    return int(version)


def _shown(value: object, most: int) -> str:
    """JSON can hold a lone surrogate, which can't be sent to a browser."""
    return shortened(value, most).encode(errors="backslashreplace").decode()


def _codec(name: str) -> Codec | None:
    return _OPTION if "." in name and name.isprintable() else CODECS.get(name)


def _values(settings: Settings, columns: ColumnNames, picks: Sequence[Pick]) -> dict[str, Any]:
    values = {
        name: codec.encode(value, columns)
        for name, codec in CODECS.items()
        if (value := getattr(settings, name)) != getattr(DEFAULTS, name)
    }
    values |= {name: _OPTION.encode(value, columns) for name, value in settings.options}
    return values | ({_PICKS: carried.encoded(picks, columns)} if picks else {})


def _link_text(name: str, value: Any) -> str:
    if isinstance(value, str) and _link_value(name, value) == value:
        return value
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _link_value(name: str, text: str) -> Any:
    """JSON where it is that, and a bare word otherwise."""
    if name in _UNQUOTED:
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
