"""What the Speed page's timings show, as plain sentences."""

from collections.abc import Mapping

from knn_explorer.ui.text import capitalised, joined
from knn_explorer.views.speed.names import IN_A_SENTENCE, NEEDS
from knncore.data.wording import number
from knncore.studies.speed.benchmark import (
    REPEATS,
    Benchmark,
    Timing,
    TimingPair,
    exact_index,
    last_win,
    timing_pairs,
    wins_from,
)
from knncore.studies.speed.recall_curve import RecallCurve
from knncore.studies.speed.workloads import FEWEST_QUERIES

GOOD_RECALL = 0.9


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def seconds(value: float) -> str:
    units = (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9))
    unit, size = next((each for each in units if value >= each[1]), units[-1])
    return f"{number(value / size, 2)} {unit}"


def percent(share: float) -> str:
    return f"{number(100 * share, 2)}%"


def benchmark_sentences(result: Benchmark, is_table: bool = False) -> list[str]:
    """The claim, and then what supports it."""
    pairs, index = timing_pairs(result), IN_A_SENTENCE.get(exact_index(result) or "", "")
    if not pairs:
        return [_fastest(result), "" if index else "No exact index suits this data and metric."]
    if result.axis == "rows":
        # The rows timed have fewer words than their table, so its dimensions go unsaid.
        width = "of this table" if is_table else f"in {counted(result.other_size, 'dimension')}"
        claim, support = _against_rows(pairs, width, index)
    else:
        claim, support = _against_dimensions(result, pairs, index)
    return [claim if result.done == 1 else f"So far: {claim}", support]


def _against_rows(pairs: list[TimingPair], width: str, index: str) -> tuple[str, str]:
    last, first = pairs[-1], wins_from(pairs)
    where = f"At {last.step:,} rows {width}, {index}"
    looks = f"A query looks at {percent(last.index.share_looked_at)} of the points."
    if first is None or last.queries_to_pay is None:
        if last.loses:
            slower = f"it takes {number(1 / last.speed_up, 2)} times as long as brute force"
            return f"{where} never pays for its build: {slower}.", looks
        return f"{where} and brute force are too close to call, so there is no break-even.", looks
    when = f"after {last.queries_to_pay:,} queries" if last.queries_to_pay > 1 else "at once"
    since = "at every size measured" if first is pairs[0] else f"from {first.step:,} rows"
    return (
        f"{where} answers {number(last.speed_up, 2)} times as fast as brute force, and pays for "
        f"its build {when}.",
        f"It is clearly faster {since}. {looks}",
    )


def _against_dimensions(result: Benchmark, pairs: list[TimingPair], index: str) -> tuple[str, str]:
    (won, after), where = last_win(pairs), f"With {result.other_size:,} rows, {index}"
    shown = (won, after) if won and after else (pairs[0], pairs[-1])
    looks = joined(
        dict.fromkeys(
            f"{percent(pair.index.share_looked_at)} of the points in "
            f"{counted(pair.step, 'dimension')}"
            for pair in shown
        )
    )
    if won is None:
        claim = f"is not clearly faster than brute force in any dimension up to {shown[1].step:,}"
    elif won is pairs[-1]:
        claim = (
            f"still beats brute force in {counted(won.step, 'dimension')}, the most measured, so "
            "no break-even was reached"
        )
    elif after is None:
        claim = (
            f"last beats brute force at {counted(won.step, 'dimension')}, and beyond that the two "
            "are too close to call"
        )
    else:
        claim = (
            f"stops helping by {after.step:,} dimensions, where brute force is faster. It last "
            f"clearly wins at {won.step:,}"
        )
    return f"{where} {claim}.", f"A query looks at {looks}."


def _fastest(result: Benchmark) -> str:
    exact = {entry: t.query.median for entry, t in result.timings.items() if entry[0] != "lsh"}
    if not exact:
        return "No exact search was measured within the budget."
    name, step = min(exact, key=lambda entry: (-entry[1], exact[entry]))
    return (
        f"At {counted(step, result.axis[:-1])}, the fastest exact search measured is "
        f"{IN_A_SENTENCE[name]}, at {seconds(exact[name, step])} a query."
    )


def agreement_sentence(result: Benchmark) -> str:
    differing = [
        f"{IN_A_SENTENCE[name]} at {counted(step, result.axis[:-1])}"
        for (name, step), agrees in result.agreed.items()
        if not agrees
    ]
    if differing:
        return f"The exact searches disagree: other distances came from {joined(differing)}."
    if not result.agreed:
        return "No two exact searches were measured at one size, so none could be compared."
    return (
        f"The exact searches agree: all found the same distances for {FEWEST_QUERIES} queries, in "
        f"{counted(len(result.agreed), 'comparison')}."
    )


def benchmark_notes(result: Benchmark) -> list[str]:
    said = ["Only the words of the indexed rows count as dimensions."] * result.is_sparse
    if result.recalls:
        (_, step), recall = list(result.recalls.items())[-1]
        where = counted(step, result.axis[:-1])
        said.append(f"LSH is approximate: at {where} it found {recall:.0%} of the true neighbours.")
    firsts = dict(reversed(result.left_out))
    if firsts:
        cut = (f"{IN_A_SENTENCE[name]} from {step:,}" for name, step in firsts.items())
        said.append(f"Left out (×) as too slow for the budget: {joined(cut)} {result.axis}.")
    said += [
        f"{capitalised(IN_A_SENTENCE[name])} doesn't apply: it needs {NEEDS[name]}."
        for name in result.unsuited
    ]
    return said


def method_sentence(k: int, timings: Mapping[str, list[Timing]]) -> str:
    threads: dict[tuple[int, int], list[str]] = {}
    for name, own in timings.items():
        if used := [timing.threads for timing in own]:
            threads.setdefault((min(used), max(used)), []).append(IN_A_SENTENCE[name])
    counts = "; ".join(
        f"{least if least == most else f'{least} to {most}'} for {joined(names)}"
        for (least, most), names in threads.items()
    )
    return (
        f"K is {k}. Each point is the median of {REPEATS} repeats, and its bar runs from the "
        "fastest to the slowest." + (f" Threads that answered: {counts}." if counts else "")
    )


def crowding_sentence(crowded: int, looks: int) -> str:
    return (
        f"Other jobs were running on this server for {percent(crowded / looks)} of the time, "
        "so times may be too long. The share looked at is unaffected."
    )


def quoted_effort(result: RecallCurve) -> int:
    """The least with a good recall, or else the one with the best."""
    return max(result.points, key=lambda effort: min(result.points[effort].recall, GOOD_RECALL))


def recall_sentences(result: RecallCurve) -> list[str]:
    if not result.points:
        return ["The budget ran out before LSH was measured. Raise it."]
    effort = quoted_effort(result)
    point, algorithm = result.points[effort], result.fastest_exact
    own, exact, ratio = point.timing.query, result.exact[algorithm].query, result.speed_up(effort)
    if own.is_clearly_below(exact):
        pace = f"{number(ratio, 2)} times as fast as"
    elif exact.is_clearly_below(own):
        pace = f"but takes {number(1 / ratio, 2)} times as long as"
    else:
        pace = "about as fast as"
    shift = f", by {number(point.shift)} on average" if point.shift else ""
    claim = (
        f"At effort {effort}, LSH finds {point.recall:.1%} of the true neighbours, {pace} "
        f"{IN_A_SENTENCE[algorithm]}, the fastest exact search here."
    )
    return [
        claim if result.done == 1 else f"So far: {claim}",
        f"It changes {point.changed:,} of {counted(result.asked, 'prediction')}{shift}.",
        "" if point.recall >= GOOD_RECALL else f"No effort measured reaches {GOOD_RECALL:.0%}.",
    ]


def recall_notes(result: RecallCurve) -> list[str]:
    said = [
        f"{result.rows:,} rows are indexed, and {result.asked:,} others are predicted. "
        "The numbers on the curve are efforts."
    ]
    if result.left_out:
        said.append(f"Left out as too slow for the budget: effort {result.left_out[0]} and above.")
    return said
