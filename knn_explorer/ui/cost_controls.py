"""The controls for what each mistake costs. They apply on every page."""

from collections.abc import Iterable

import streamlit as st

from knn_explorer.session.settings import MAX_COSTS
from knn_explorer.session.tab import session, update
from knn_explorer.session.workspace import Workspace
from knn_explorer.ui.text import md
from knncore.data.wording import counted, quoted, shortened
from knncore.predict.costs import MAX_COST

_ANY = -1
_MOST_NAMED = 6


def cost_controls(work: Workspace, place: str) -> None:
    """`place` tells apart two sets of them on one page."""
    names = dict(enumerate(map(str, work.classes)))
    if len(names) == 2:
        for actual in (work.positive_class, 1 - work.positive_class):
            real, other = (md(shortened(names[at], 14)) for at in (actual, 1 - actual))
            _cost(
                work,
                f"Cost of **{real}** taken for **{other}**",
                [(actual, 1 - actual)],
                f"{place}-{actual}",
            )
        return
    key = f"cost-{place}-{len(names)}"
    actual = st.selectbox(
        "A row that is", names, work.positive_class, names.__getitem__, f"{key}-is", width=220
    )
    others = {_ANY: "Any other class"} | {at: name for at, name in names.items() if at != actual}
    taken = st.selectbox(
        "taken for", others, 0, others.__getitem__, f"{key}-for-{actual}", width=220
    )
    _cost(
        work, "costs", [(actual, at) for at in others if at != _ANY and taken in (_ANY, at)], place
    )
    if work.settings.costs:
        st.button("Clear the costs", f"{key}-clear", on_click=update, kwargs={"costs": ()})


def costs_text(work: Workspace) -> str:
    """Plain text, such as "'bad' taken for 'good' costs 5. Any other mistake costs 1."."""
    by_class: dict[tuple[int, float], list[int]] = {}
    for actual, predicted, cost in work.settings.costs:
        by_class.setdefault((actual, cost), []).append(predicted)
    said = []
    for (actual, cost), taken in list(by_class.items())[:_MOST_NAMED]:
        other = quoted(work.classes[taken[0]]) if len(taken) == 1 else f"any of {len(taken)} others"
        said.append(f"{quoted(work.classes[actual])} taken for {other} costs {cost:g}.")
    if (more := len(by_class) - _MOST_NAMED) > 0:
        said.append(f"And {counted(more, 'more cost')}.")
    return " ".join([*said, "Any other mistake costs 1."]) if said else "Every mistake costs 1."


def _cost(work: Workspace, label: str, cells: list[tuple[int, int]], place: str) -> None:
    """One box for the cost of some mistakes. It is empty while they differ."""
    held = {(a, b): cost for a, b, cost in work.settings.costs}
    costs = {held.get(cell, 1.0) for cell in cells}
    shown, state = costs.pop() if len(costs) == 1 else None, st.session_state
    # A box in a closed popover misses a value that is set for it, so a new box takes its place.
    turn = state.get(f"cost-{place}-turn", 0)
    state[f"cost-{place}-turn"] = turn = turn + (state.get(f"cost-{place}-{turn}", shown) != shown)
    key = f"cost-{place}-{turn}"

    def changed() -> None:
        if state[key] is not None:
            _set_costs(cells, state[key])

    st.number_input(
        label,
        0.0,
        MAX_COST,
        shown,
        1.0,
        "%g",
        key,
        on_change=changed,
        placeholder="Varies",
        width=220,
    )


def _set_costs(cells: Iterable[tuple[int, int]], cost: float) -> None:
    tab = session()
    held = {(a, b): each for a, b, each in tab.settings.costs} | dict.fromkeys(cells, cost)
    costs = tuple(sorted((*cell, each) for cell, each in held.items() if each != 1))
    if len(costs) > MAX_COSTS:
        tab.notices = [f"That makes {len(costs)} costs, and a link holds {MAX_COSTS}. Clear some."]
    else:
        update(costs=costs)
