"""A remedy as a change of settings, and the change that takes it back."""

from dataclasses import dataclass
from typing import Any

from knn_explorer.state.items import TableItem
from knn_explorer.state.settings import Settings
from knn_explorer.state.visitor import update, visitor
from knncore.data.wording import listed
from knncore.studies.health import Remedy

# These have no control elsewhere, so their way back must outlive the session, as a link does.
_READ_FROM_SETTINGS = {"missing_codes", "drop_repeats", "min_class_rows"}


@dataclass(frozen=True)
class Applied:
    label: str
    made: dict[str, Any]
    undo: dict[str, Any]


_APPLIED = TableItem[list[Applied]]("data.remedies")


def changes_for(remedy: Remedy, settings: Settings) -> dict[str, Any]:
    changes = {"k" if name == "n_neighbors" else name: to for name, to in remedy.model.items()}
    for name, value in remedy.data.items():
        is_mapping = isinstance(value, dict)
        changes[name] = (
            tuple((dict(getattr(settings, name)) | value).items()) if is_mapping else value
        )
    if remedy.validation is not None:
        changes |= {"validation": remedy.validation.method, "fold_column": remedy.validation.column}
    if remedy.scoring is not None:
        changes["scoring"] = remedy.scoring
    return changes


def apply(remedy: Remedy) -> None:
    person = visitor()
    changes = changes_for(remedy, person.settings)
    if made := {name: to for name, to in changes.items() if name not in _READ_FROM_SETTINGS}:
        undo = {name: getattr(person.settings, name) for name in made}
        earlier = [each for each in _APPLIED.get() or [] if each.made != made]
        _APPLIED.set([*earlier, Applied(remedy.label, made, undo)])
    update(**changes)


def in_force() -> list[Applied]:
    """The remedies that the settings still hold."""
    person = visitor()
    settings, found = person.settings, []
    for code in sorted({code for _, code in settings.missing_codes}):
        names = [name for name, its in settings.missing_codes if its == code]
        others = tuple(pair for pair in settings.missing_codes if pair[1] != code)
        label = f"Read {code:.10g} as missing in {listed(names, 2)}"
        found.append(Applied(label, {}, {"missing_codes": others}))
    if settings.drop_repeats:
        found.append(Applied("Drop repeated rows", {}, {"drop_repeats": False}))
    if settings.min_class_rows:
        label = f"Drop classes with fewer than {settings.min_class_rows} rows"
        found.append(Applied(label, {}, {"min_class_rows": 0}))
    return found + [
        each
        for each in _APPLIED.get() or []
        if all(getattr(settings, name) == value for name, value in each.made.items())
    ]
