"""The whole app without a browser, on any page and any table."""

import json
import re
import secrets
import sys
from functools import partial
from inspect import signature
from types import SimpleNamespace

import pytest
from streamlit.runtime.pages_manager import PagesManager
from streamlit.testing.v1 import AppTest

from knn_explorer.session.project import File, blank
from knn_explorer.session.session import Session
from knn_explorer.session.settings import DEFAULTS, UPLOAD, USUAL_K
from knn_explorer.session.stored import Stored
from knn_explorer.session.tab import pool, store
from knn_explorer.session.tables import with_rows
from knn_explorer.ui.layout import page_script
from knn_explorer.views.choose_k.sentences import method_sentence
from tests.browser.driving import PATIENCE_SECONDS, ROOT

# As under `st.App`. Otherwise AppTest would run a script in pages/ alone, without the frame.
PagesManager.is_pages_directory_enabled = False


class App(AppTest):
    """As in a browser, a page that follows a job runs again once that has ended."""

    follows_jobs = True

    def _run(self, *args, **kwargs):
        super()._run(*args, **kwargs)
        while self.follows_jobs and self.get("progress"):
            assert all(job.wait(PATIENCE_SECONDS) for job in list(tab_of(self).jobs))
            self._tree.run()
        return self


def tab_of(app):
    return app.session_state.session


def csv_file(table, name="table.csv"):
    content = table if isinstance(table, str | bytes) else table.to_csv(index=False)
    return File.of(name, content.encode() if isinstance(content, str) else content)


def run_page(address, table=None, **settings):
    """`table` is a DataFrame to upload. Pass a page's options as **{"tune.budget": 50}.

    K stays at 5 on it, unless `k=AUTO_K` has it follow the best.
    """
    tab = tab_of(app := new_tab())
    start = DEFAULTS if table is None else blank(tab.keep_table(csv_file(table))).settings
    start = start if table is None else start.changed(k=USUAL_K)
    tab.show("the set-up", start.changed(**settings))
    return checked(app.switch_page(page_script(address)).run())


def new_tab(beside=None):
    """A tab that has yet to open a page, in a browser of its own or in that of the tab `beside`."""
    app = App(str(ROOT / "app.py"), default_timeout=PATIENCE_SECONDS)
    owner = tab_of(beside).owner if beside else secrets.token_hex()
    app.session_state["session"] = tab = Session(store(), pool(), owner, None)
    # The first run only makes the pages known, so it is given a view that has nothing to compute.
    tab.awaited = Stored({"data": UPLOAD, "file": "absent"})
    app.run()
    tab.awaited = None
    return app


def with_settings(app, settings=None, **changes):
    """Exactly these changes, with nothing else giving way."""
    tab = tab_of(app)
    tab.show("the change", (settings or tab.settings).changed(**changes))
    return checked(app.run())


def receive(app, content, name="next.csv"):
    """Upload a table."""
    tab_of(app).receive(csv_file(content, name))
    return checked(app.run())


def with_file(app, purpose, table, name="n.csv"):
    tab_of(app).act("the file", lambda project: project.with_file(purpose, csv_file(table, name)))
    return app


def with_added(app, rows):
    """Add some of the table's own rows again."""
    rows = tab_of(app).work.source.table.frame.iloc[rows].reset_index(drop=True)
    tab_of(app).act("adding rows", partial(with_rows, rows=rows))
    return checked(app.run())


def press(app, start):
    return checked(next(each for each in app.button if each.label.startswith(start)).click().run())


def open_projects(app):
    return checked(app.selectbox("setting-data").set_value("projects").run())


def component(app, name):
    """The proto and the data of the component whose key ends with `name`."""
    (found,) = (each for each in app.get("bidi_component") if each.proto.id.endswith(name))
    return found.proto, json.loads(found.proto.json)


def send(app, name, *events, project=None):
    """Send events from a component, as its outbox does, with any clicks that are pending."""
    proto, data = component(app, name)
    numbered = [
        {"number": number, "project": project or data["outbox"]["project"], "event": event}
        for number, event in enumerate(events, 1)
    ]
    states, outbox = (
        app._tree.get_widget_states(),
        {"sender": secrets.token_hex(), "events": numbered},
    )
    states.widgets.add(id=proto.id, json_value=json.dumps({"outbox": outbox}))
    return checked(app._run(states))


def shown_cells(app):
    data = component(app, "form")[1]
    cells = {cell["name"]: cell["shown"] for group in data["groups"] for cell in group["cells"]}
    return cells | dict(data["typed"])


def type_cells(app, cells, **more):
    data = component(app, "form")[1]
    typed = list((dict(data["typed"]) | cells).items())
    return send(app, "form", {"draft": data["draft"], "typed": typed, **more})


def clear_form(app):
    return type_cells(app, dict.fromkeys(shown_cells(app), ""), isNew=True)


def add_row(app, target=None):
    """Press Add row. The target's box starts on the first class."""
    data = component(app, "form")[1]
    own = {cell["name"]: cell["own"] for group in data["groups"] for cell in group["cells"]}
    target = target or (data["target"]["choices"] or [""])[0]
    cells = list((own | dict(data["typed"])).items())
    return send(
        app,
        "form",
        {"draft": data["draft"], "typed": data["typed"], "cells": cells, "target": target},
    )


def checked(app):
    """The app, once it is seen to have met no unexpected error."""
    assert not app.exception
    assert not [error.value for error in app.error if "Error ID" in error.value]
    return app


def words(app):
    """All the page's sentences, without Markdown's escapes."""
    kinds = (app.markdown, app.caption, app.info, app.success, app.warning, app.error)
    return _unescaped("\n".join(element.value for kind in kinds for element in kind))


def lead(app):
    """The sentences that the page opens with."""
    return words(app.main.get_by_key("lead"))


def numbers(text):
    """The figures in a text, in order and without their signs and units."""
    return [float(each.replace(",", "")) for each in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", text)]


def told(app, wording):
    """The results that the page words with the function `wording`, by its parameters' names.

    `said` is the text, which is seen to be on the page. None if the page has no such sentence.
    """
    shown, calls, name = words(app), [], wording.__name__

    def listening(*args, **kwargs):
        calls.append((signature(wording).bind(*args, **kwargs), wording(*args, **kwargs)))
        return calls[-1][1]

    with pytest.MonkeyPatch.context() as patch:
        for path, module in list(sys.modules.items()):
            if path.startswith("knn_explorer.") and vars(module).get(name) is wording:
                patch.setattr(module, name, listening)
        checked(app.run())
    if not calls or not calls[-1][1]:
        return None
    given, said = calls[-1]
    said = _unescaped(said if isinstance(said, str) else " ".join(said)).strip()
    assert said in shown
    return SimpleNamespace(**given.arguments, said=said)


def rows_scored(app):
    """As Choose K gives them."""
    method = told(app, method_sentence)
    assert method.sweep.rows_scored in numbers(method.said)
    return method.sweep.rows_scored


def has_key(app, start):
    return any((getattr(each, "key", None) or "").startswith(start) for each in app.main)


def asks_for_its_file(app):
    return has_key(app, "awaited-table")


def _unescaped(text):
    return text.replace("\\", "").replace("\u2060", "")
