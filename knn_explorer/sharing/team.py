"""Sharing with the team: publishing a project, its link and `curl` line, and everyone's list."""

import shlex
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from urllib.parse import urljoin
from zoneinfo import ZoneInfo

import streamlit as st

from knn_explorer.config import config
from knn_explorer.session.calls import result_of
from knn_explorer.session.project import File
from knn_explorer.session.session import Session
from knn_explorer.session.workspace import Workspace
from knn_explorer.sharing.project import project_name, saving
from knn_explorer.store.shared import Shared, all_shared, find_shared, publish, shared_of, withdraw
from knn_explorer.ui.text import md
from knncore import KNNError
from knncore.data.wording import counted, shortened

IN_ADDRESS = "shared"
_STEP = "share.team"
_LONGEST_EXAMPLE = 2_000
# The team recipe's proxy sets it, since it keeps the password's own header from the app.
_USER_HEADER = "X-Knn-User"


def open_shared(tab: Session, token: str) -> None:
    """As this browser's own copy, once the page next runs."""
    if (shared := find_shared(tab.store, token)) is None:
        gone = "This project is not shared with the team, or no longer. Ask its owner to share it."
        tab.refuse(KNNError(gone))
    else:
        tab.awaited_project = File(shared.name, shared.digest, shared.path(tab.store))


def team_list(tab: Session, key: str | None = None) -> None:
    """What colleagues have shared: all of it, or only of the table that `key` names."""
    found = [each for each in all_shared(tab.store) if key in (None, each.key)]
    if found:
        st.subheader("Shared with the team", anchor=False)
    for shared in found:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            name = md(shortened(shared.name, 48))
            st.markdown(f"**{name}**  \n:small[:gray[{md(_about(shared))}]]", width="stretch")
            st.button("Open a copy", shared.token, on_click=open_shared, args=(tab, shared.token))


def team_section(tab: Session, work: Workspace) -> None:
    """The part of the Share dialog. It waits for a job while it publishes."""

    def go_to(step: str | None) -> None:
        tab.drafts[_STEP] = step

    if tab.drafts.get(_STEP) == "publishing":
        try:
            _publish(tab, work)
        except KNNError as error:
            st.error(md(error))
        go_to(None)
    if tab.drafts.get(_STEP) == "asking":
        st.warning(_warning(work), icon=":material/group:")
        with st.container(horizontal=True):
            st.button("Yes, share it", type="primary", on_click=go_to, args=("publishing",))
            st.button("Keep it private", on_click=go_to, args=(None,))
    elif (shared := shared_of(tab.store, work.history)) is None:
        st.button("Share with the team", icon=":material/group:", on_click=go_to, args=("asking",))
    else:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            since = f"as it was on {local_time(shared.changed)}"
            st.markdown(f"**Shared with the team**, {since}.", width="stretch")
            st.button("Update", on_click=go_to, args=("asking",))
            st.button("Withdraw", on_click=_withdraw, args=(tab, work))
        _addresses(shared)


def _warning(work: Workspace) -> str:
    others = len(work.project.files)
    files = f" and of {counted(others, 'other file')}" if others else ""
    until = "until you withdraw it or remove the project"
    if (seconds := config().idle_seconds) is not None:
        until += f", or have been idle for {seconds / 60:g} minutes"
    return (
        f"**Everyone on this server will see all {len(work.data.table.frame):,} rows** of "
        f"{md(work.source.title)}{files}, with the model and the saved runs, {until}. Copies that "
        "they have opened by then stay theirs."
    )


def _publish(tab: Session, work: Workspace) -> None:
    file = File.of(project_name(work), result_of(tab.pool.submit(saving(work))))
    frame, target = work.data.table.frame, str(work.data.target or "")
    row = frame.loc[work.data.X.index[:1], work.data.X.columns]
    example = row.to_json(
        orient="records", date_format="iso", force_ascii=False, default_handler=str
    )
    about = work.source.title, target, len(frame), example
    publish(tab.store, work.saved_history(), file.fingerprint, file.content(), about)


def _withdraw(tab: Session, work: Workspace) -> None:
    if (shared := shared_of(tab.store, work.history)) is not None:
        withdraw(tab.store, work.history)
        tab.pool.cache.drop(shared.project, shared.digest)


def api_path(token: str) -> str:
    """Where a shared model answers on this server."""
    return f"{_root_path()}api/{token}"


def _root_path() -> str:
    base = st.get_option("server.baseUrlPath").strip("/")
    return f"/{base}/" if base else "/"


def _addresses(shared: Shared) -> None:
    root = urljoin(st.context.url or "", _root_path())
    st.code(f"{root}{'data' if shared.target else 'similar'}?{IN_ADDRESS}={shared.token}", None)
    if not shared.target:
        return
    api = urljoin(root, api_path(shared.token))
    st.code(curl_line(f"{api}/predict", shared.example, st.context.headers.get(_USER_HEADER)), None)
    about = f"Each colleague opens their own copy. Programs: [OpenAPI]({api}/openapi.json)."
    if root.startswith("https"):
        about += " If curl doesn't trust this server's certificate, give it with `--cacert`."
    st.caption(about)


def curl_line(address: str, example: str, user: str | None) -> str:
    """For a POSIX shell. A row too long to paste is left to a file of rows."""
    if len(example) > _LONGEST_EXAMPLE:
        body = ["-H", "Content-Type: text/csv", "--data-binary", "@rows.csv"]
    else:
        body = ["-H", "Content-Type: application/json", "-d", example]
    return shlex.join(["curl", *(["-u", user] if user else []), address, *body])


def _about(shared: Shared) -> str:
    target = f"Predicts {shortened(shared.target, 30)}" if shared.target else "No target"
    return f"{target} · {counted(shared.row_count, 'row')} · shared {local_time(shared.changed)}"


def local_time(seconds: float) -> str:
    """A moment in the browser's time zone, such as "2 Jan 2027, 15:04"."""
    zone: tzinfo = UTC
    with suppress(KeyError, ValueError, OSError):
        zone = ZoneInfo(st.context.timezone or "UTC")
    when = datetime.fromtimestamp(seconds, zone)
    return f"{when.day} {when:%b %Y, %H:%M}"
