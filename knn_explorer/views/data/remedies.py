"""A remedy as a change of settings."""

from dataclasses import replace
from typing import Any

from knn_explorer.session.changes import after_change
from knn_explorer.session.project import Project
from knn_explorer.session.settings import Settings
from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knncore.data.wording import listed
from knncore.studies.health import Remedy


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
    def change(project: Project) -> Project:
        settings = project.settings
        return replace(project, settings=after_change(settings, changes_for(remedy, settings)))

    session().act(f"“{remedy.label}”", change)


def in_force(work: Workspace) -> dict[str, dict[str, Any]]:
    """The remedies that have no control elsewhere, each with the change that turns it off."""
    settings, codes, found = work.settings, work.data.missing_codes, dict[str, dict[str, Any]]()
    for code in sorted(set(codes.values())):
        names = [name for name, its in codes.items() if its == code]
        others = tuple(pair for pair in codes.items() if pair[1] != code)
        found[f"Read {code:.10g} as missing in {listed(names, 2)}"] = {"missing_codes": others}
    if settings.drop_repeats:
        found["Drop repeated rows"] = {"drop_repeats": False}
    if rows := settings.min_class_rows:
        found[f"Drop classes with fewer than {rows} rows"] = {"min_class_rows": 0}
    return found
