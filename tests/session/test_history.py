"""Random actions, undos, reloads and restarts, against a plain model of two browsers' projects."""

import shutil
import tempfile
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import pandas as pd
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from knn_explorer.jobs.cache import Cache
from knn_explorer.jobs.pool import Pool
from knn_explorer.jobs.processes import Processes
from knn_explorer.session.project import File, Run
from knn_explorer.session.session import SCRATCH, Session
from knn_explorer.session.settings import AUTO_K, DEFAULTS
from knn_explorer.session.tables import with_rows, without_last_row
from knn_explorer.store.database import MB, Store

TABLES = [
    File.of(f"{name}.csv", ("x,y,class\n" + "".join(rows)).encode())
    for name, rows in {
        "first": (f"{n * 0.7 % 3:.1f},{n * 1.3 % 5:.1f},{'ab'[n % 2]}\n" for n in range(24)),
        "second": (f"{n * 0.9 % 4:.1f},{n * 1.1 % 3:.1f},{'cd'[n % 2]}\n" for n in range(30)),
    }.items()
]
OWNERS = ["ann", "ann", "bob"]
tabs = st.sampled_from(range(len(OWNERS)))


@dataclass(frozen=True)
class Plain:
    k: int = AUTO_K
    metric: str = "auto"
    added: tuple[float, ...] = ()
    test_file: bytes | None = None
    runs: tuple[tuple[int, str], ...] = ()


@dataclass
class Timeline:
    states: list[Plain] = field(default_factory=lambda: [Plain()])
    at: int = 0
    records: set[str] = field(default_factory=set)

    def step(self, **changes):
        if (new := replace(self.states[self.at], **changes)) != self.states[self.at]:
            self.states[self.at + 1 :], self.at = [new], self.at + 1


class Browsers(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.home = Path(tempfile.mkdtemp())
        self.model = {owner: {} for owner in OWNERS}
        self.start()

    def start(self):
        self.store = Store(self.home, 100 * MB)
        self.pool = Pool(Processes(1), Cache(MB, MB), 1, 1)
        self.tabs = [Session(self.store, self.pool, owner, None) for owner in OWNERS]

    def stop(self):
        self.pool.close()
        self.store.close()

    def teardown(self):
        self.stop()
        shutil.rmtree(self.home)

    def timeline(self, at):
        return self.model[OWNERS[at]].setdefault(self.tabs[at].key, Timeline())

    def now(self, at):
        return self.timeline(at).states[self.timeline(at).at]

    @rule()
    def restart(self):
        self.stop()
        self.start()

    @rule(at=tabs)
    def reload(self, at):
        self.tabs[at].open()
        shown = self.tabs[at].key
        self.tabs[at] = Session(self.store, self.pool, OWNERS[at], None)
        assert self.tabs[at].key == shown or self.tabs[at].history(shown).head() is None

    @rule(at=tabs, table=st.sampled_from([*TABLES, None]))
    def upload_or_go_to_the_default(self, at, table):
        tab = self.tabs[at]
        tab.switch(DEFAULTS.data) if table is None else tab.receive(table)
        assert tab.open().project.table == table
        self.timeline(at)

    @rule(at=tabs, ks=st.lists(st.integers(1, 4), min_size=1, max_size=2))
    def move_k_faster_than_the_page_is_drawn(self, at, ks):
        for k in ks:
            self.tabs[at].update(k=k)
            self.timeline(at).step(k=k)

    @rule(at=tabs, metric=st.sampled_from(["manhattan", "chebyshev"]))
    def change_the_metric(self, at, metric):
        self.tabs[at].update(metric=metric)
        self.timeline(at).step(metric=metric)

    @rule(at=tabs)
    def ask_for_what_is_refused(self, at):
        self.tabs[at].update(k=2, target="absent")
        self.tabs[at].open()
        assert self.tabs[at].refusal is not None

    @rule(at=tabs, spot=st.integers(0, 3))
    def change_only_the_view(self, at, spot):
        self.tabs[at].update(probe=(spot, spot), **{"evaluate.part": f"part {spot}"})

    @rule(at=tabs, value=st.sampled_from([0.5, 1.5]))
    def add_a_row(self, at, value):
        frame = self.tabs[at].work.source.table.frame
        row = frame[:1].assign(**{frame.columns[0]: value})
        self.tabs[at].act("adding", partial(with_rows, rows=row))
        self.timeline(at).step(added=(*self.now(at).added, value))

    @rule(at=tabs)
    def remove_the_last_row(self, at):
        self.tabs[at].act("removing", without_last_row)
        self.timeline(at).step(added=self.now(at).added[:-1])

    @rule(at=tabs, content=st.sampled_from([b"one", b"two", None]))
    def set_the_test_file(self, at, content):
        file = content and File.of("test.csv", content)
        self.tabs[at].act("the file", lambda project: project.with_file("test-file", file))
        self.timeline(at).step(test_file=content)

    @rule(at=tabs)
    def save_the_run(self, at):
        self.tabs[at].act("saving", lambda p: p.with_runs([Run.of("Mine", p.settings)]))
        now = self.now(at)
        self.timeline(at).step(runs=tuple(dict.fromkeys([*now.runs, (now.k, now.metric)])))

    @rule(at=tabs, key=st.sampled_from("ab"))
    def keep_a_record(self, at, key):
        self.tabs[at].work.saved_history().keep("kind", key, "{}")
        self.timeline(at).records.add(key)

    @rule(at=tabs, by=st.sampled_from([-1, -1, 1]))
    def undo_or_redo(self, at, by):
        self.tabs[at].undo() if by < 0 else self.tabs[at].redo()
        timeline = self.timeline(at)
        timeline.at = min(max(timeline.at + by, 0), len(timeline.states) - 1)

    @rule(at=tabs)
    def play_in_a_scratch_project_and_come_back(self, at):
        tab, own = self.tabs[at], self.tabs[at].key
        tab.show("a scene", DEFAULTS.changed(k=9), f"{SCRATCH}0")
        tab.open()
        tab.update(metric="cosine")
        tab.switch(own)

    @rule(at=tabs)
    def remove_the_project(self, at):
        key, history = self.tabs[at].key, self.tabs[at].work.history
        self.tabs[at].remove(key)
        self.tabs[at].open()
        del self.model[OWNERS[at]][key]
        assert not list(self.home.glob(f"files/{history.id}*"))

    @invariant()
    def every_tab_shows_its_own_browsers_project_as_the_model_has_it(self):
        for tab in self.tabs:
            tab.settle()
        for at, tab in enumerate(self.tabs):
            if tab.stored(tab.key).lacks_table:
                tab.leave()
            work, timeline = tab.open(), self.timeline(at)
            project, file = work.project, work.project.files.get("test-file")
            found = Plain(
                project.settings.k,
                project.settings.metric,
                tuple(pd.Series(work.data.X.iloc[work.own_rows :, 0])),
                file and file.content(),
                tuple((run.settings.k, run.settings.metric) for run in project.runs),
            )
            assert found == self.now(at)
            can_step = [timeline.at > 0, timeline.at + 1 < len(timeline.states)]
            assert [label is not None for label in tab.steps()] == can_step
            assert {key for _, key in work.history.records()} == timeline.records
            uploads = {key for key in self.model[tab.owner] if key != DEFAULTS.data}
            assert {each.key for each in tab.projects()} - {DEFAULTS.data} == uploads


TestBrowsers = Browsers.TestCase
TestBrowsers.settings = settings(settings.default, max_examples=20, stateful_step_count=40)
