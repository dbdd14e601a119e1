"""Settings as they are stored: the same names and values in a link and in a settings file."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from knn_explorer.state import codecs
from knn_explorer.state.codecs import Columns, Form
from knn_explorer.state.settings import DEFAULTS, FORMS, GROUPS, UPLOAD, Settings
from knncore import KNNError
from knncore.data.wording import shortened

VERSION = 1
FILE_FORMAT = "knn-explorer-settings"
MAX_SETTINGS_BYTES = 2**20
_OPTION = codecs.option()


@dataclass(frozen=True)
class Stored:
    """Values not yet checked. Those that name columns can't be, until the table is at hand."""

    values: dict[str, Any] = field(default_factory=dict)
    is_link: bool = False

    def settings(self, names: list[str] | None) -> tuple[Settings, list[str]]:
        """The good values and a notice for each bad one. With no `names`, the table's alone."""
        columns = Columns(names or (), self.is_link and self.values.get("data") == UPLOAD)
        good, notices = {}, []
        for name, stored in self.values.items():
            if names is None and GROUPS.get(name) != "table":
                continue
            if (form := _form(name)) is None:
                notices.append(f"There is no setting “{shortened(name, 40)}”, so it was ignored.")
                continue
            try:
                good[name] = form.read(stored, columns)
            except ValueError:
                notices.append(bad_value_notice(name, stored))
        return DEFAULTS.changed(**good), notices


def bad_value_notice(name: str, value: object) -> str:
    return f"“{shortened(value, 40)}” is not a valid {shortened(name, 40)}, so the default is used."


def to_link(settings: Settings, names: list[str]) -> dict[str, str]:
    """The query of an address: whatever differs from the defaults."""
    values = _values(settings, Columns(names, settings.data == UPLOAD))
    query = {name: _link_text(name, value) for name, value in values.items()}
    return {"v": str(VERSION), **query} if query else {}


def from_link(query: Mapping[str, str]) -> Stored:
    values = {name: _link_value(name, text) for name, text in query.items()}
    _check_version(values.pop("v", VERSION), "link")
    return Stored(values, is_link=True)


def to_file(settings: Settings) -> str:
    content = {"format": FILE_FORMAT, "version": VERSION, "settings": _values(settings, Columns())}
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def from_file(content: bytes) -> Stored:
    if len(content) > MAX_SETTINGS_BYTES:
        raise KNNError("This is over 1 MB, too large for a settings file. Choose the saved file.")
    try:
        parsed = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise KNNError(f"This is not JSON ({error}). Choose a saved settings file.") from error
    is_ours = isinstance(parsed, dict) and parsed.get("format") == FILE_FORMAT
    if not is_ours or not isinstance(parsed.get("settings"), dict):
        raise KNNError("This JSON is not KNN Explorer's settings. Choose a saved settings file.")
    _check_version(parsed.get("version"), "settings file")
    return Stored(parsed["settings"])


def _check_version(version: object, what: str) -> None:
    if version != VERSION:
        raise KNNError(
            f"This {what} has format version {shortened(version, 20)}, and this KNN Explorer reads "
            f"version {VERSION}. Open it in a newer release."
        )


def _form(name: str) -> Form | None:
    return _OPTION if "." in name else FORMS.get(name)


def _values(settings: Settings, columns: Columns) -> dict[str, Any]:
    values = {
        name: form.write(value, columns)
        for name, form in FORMS.items()
        if (value := getattr(settings, name)) != getattr(DEFAULTS, name)
    }
    return values | {name: _OPTION.write(value, columns) for name, value in settings.options}


def _link_text(name: str, value: Any) -> str:
    if isinstance(value, str) and _link_value(name, value) == value:
        return value
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def _link_value(name: str, text: str) -> Any:
    """JSON where it is that, and a bare word otherwise."""
    if name in FORMS and FORMS[name].is_text:
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
