"""The map of the rows: its draft, which the page waits for, and its layout, which it doesn't.

Run with `python -m benchmarks.row_map`.
"""

from functools import partial

from benchmarks.timing import best_of
from knncore import KNNClassifier, KNNRegressor, Validation, load_dataset
from knncore.studies.row_map import layout, map_rows, neighbour_graph


def main() -> None:
    for name, model in (("digits", KNNClassifier()), ("california", KNNRegressor())):
        data = load_dataset(name)
        rows = map_rows(model, data, Validation())
        graph = partial(neighbour_graph, model, data, rows.drawn, rows.fitted)
        draft, settled = (
            best_of(step, runs=3, budget=1.0) for step in (graph, partial(layout, graph()))
        )
        print(f"{name}, {len(rows.drawn):,} rows drawn: draft {draft}, layout {settled}")


if __name__ == "__main__":
    main()
