"""A second file that a project keeps, such as its test file, with how it is read."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import streamlit as st

from knn_explorer.session.project import File
from knn_explorer.session.tab import session
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.errors import show_error
from knn_explorer.ui.reading_controls import (
    Outcome,
    encoding_picker,
    reading_controls,
    sheet_picker,
)
from knn_explorer.ui.uploader import file_picker
from knncore import KNNError
from knncore.data import EncodingError, Table

_OPTIONS = ("encoding", "separator", "decimal", "header")


@dataclass(frozen=True)
class OtherFile:
    purpose: str
    """Its place in `Project.files`, which is part of the stored formats."""
    noun: str

    def of(self, work: Workspace) -> File | None:
        return work.project.files.get(self.purpose)

    def set(self, file: File | None, label: str | None = None) -> None:
        label = label or f"{'adding' if file else 'removing'} the {self.noun}"
        session().act(label, lambda project: project.with_file(self.purpose, file))

    def show(
        self, work: Workspace, invite: Callable[[], None], draw: Callable[[File, Table], None]
    ) -> None:
        """What `draw` makes of the file, or else `invite`, over the controls for the file."""
        file, result = self.of(work), st.container()
        with st.container(horizontal=True, vertical_alignment="bottom"):
            file_picker(f"{'Another' if file else 'A'} {self.noun}", self.purpose, self.set)
            if file is not None:
                st.button("Remove the file", on_click=self.set, args=(None,))
        if file is None:
            with result:
                invite()
            return

        def read_another_way(**options: Any) -> None:
            other = replace(file, reading={**file.reading, **options})
            self.set(other, f"the change of how the {self.noun} is read")

        outcome: Outcome | None = None
        with result:
            sheets = st.container()
            try:
                outcome = table = work.new_rows(file)
                draw(file, table)
                is_refused = False
            except KNNError as error:
                outcome, is_refused = outcome or error, show_error(error)
            with sheets:
                sheet_picker(self.purpose, outcome, read_another_way)
            if isinstance(outcome, EncodingError):
                encoding_picker(self.purpose, file.reading.get("encoding"), read_another_way)
                return
        with st.expander("Read the file another way", expanded=is_refused):
            options = {name: file.reading.get(name) for name in _OPTIONS}
            reading_controls(self.purpose, options, outcome, read_another_way)
