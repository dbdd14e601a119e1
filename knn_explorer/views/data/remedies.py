"""A remedy as a change of settings, and the change that takes it back."""

from dataclasses import dataclass
from typing import Any

from knn_explorer.state.items import TableItem
from knn_explorer.state.settings import Settings
from knn_explorer.state.visitor import update, visitor, workspace
from knncore.data.wording import listed
from knncore.studies.health import Remedy

# These have no control elsewhere, so their way back must outlive the session, as a link does.
_READ_FROM_SETTINGS = {"missing_codes", "drop_repeats", "min_class_rows"}


@dataclass(frozen=True)
class Applied:
    label: str
    undo: dict[str, Any]


@dataclass(frozen=True)
class _Record:
    """The settings that a remedy made, the columns' kinds apart, and the settings before it."""

    label: str
    made: dict[str, Any]
    kinds: dict[str, str]
    before: Settings

    def holds(self, settings: Settings) -> bool:
        is_made = all(getattr(settings, name) == value for name, value in self.made.items())
        return is_made and self.kinds.items() <= dict(settings.kinds).items()

    def undo(self, settings: Settings) -> dict[str, Any]:
        """Kinds that were given to other columns since then stay."""
        kinds = [pair for pair in settings.kinds if pair[0] not in self.kinds]
        kinds += [pair for pair in self.before.kinds if pair[0] in self.kinds]
        return {name: getattr(self.before, name) for name in self.made} | {"kinds": tuple(kinds)}


_APPLIED = TableItem[list[_Record]]("data.remedies")


def changes_for(remedy: Remedy, settings: Settings) -> dict[str, Any]:
    changes = {"k" if name == "n_neighbors" else name: to for name, to in remedy.model.items()}
    for name, value in remedy.data.items():
        is_mapping = isinstance(value, dict)
        changes[name] = (
            tuple((dict(getattr(settings, name) or ()) | value).items()) if is_mapping else value
        )
    if remedy.validation is not None:
        changes |= {"validation": remedy.validation.method, "fold_column": remedy.validation.column}
    if remedy.scoring is not None:
        changes["scoring"] = remedy.scoring
    return changes


def apply(remedy: Remedy) -> None:
    person = visitor()
    changes = changes_for(remedy, person.settings)
    made = {n: to for n, to in changes.items() if n not in {"kinds", *_READ_FROM_SETTINGS}}
    kinds = remedy.data.get("kinds", {})
    if made or kinds:
        earlier = [
            each for each in (_APPLIED.get() or []) if (each.made, each.kinds) != (made, kinds)
        ]
        _APPLIED.set([*earlier, _Record(remedy.label, made, kinds, person.settings)])
    update(**changes)


def in_force() -> list[Applied]:
    """The remedies that the settings still hold."""
    person = visitor()
    settings, found = person.settings, []
    codes = workspace().data.missing_codes
    for code in sorted(set(codes.values())):
        names = [name for name, its in codes.items() if its == code]
        others = tuple(pair for pair in codes.items() if pair[1] != code)
        label = f"Read {code:.10g} as missing in {listed(names, 2)}"
        found.append(Applied(label, {"missing_codes": others}))
    if settings.drop_repeats:
        found.append(Applied("Drop repeated rows", {"drop_repeats": False}))
    if settings.min_class_rows:
        label = f"Drop classes with fewer than {settings.min_class_rows} rows"
        found.append(Applied(label, {"min_class_rows": 0}))
    held = [each for each in (_APPLIED.get() or []) if each.holds(settings)]
    return found + [Applied(each.label, each.undo(settings)) for each in held]
