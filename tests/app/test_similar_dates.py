import pandas as pd

from knn_explorer.views.similar.sentences import nearest_sentence
from tests.app.running import (
    numbers,
    run_page,
    told,
    type_cells,
)


def test_a_date_is_typed_as_the_table_writes_it_and_a_bad_one_is_called_a_date():
    days = pd.date_range("2024-01-01", periods=40, freq="9D").strftime("%d/%m/%Y")
    table = pd.DataFrame({"day": days, "size": ["low", "medium", "high", "low"] * 10})
    settings = {"task": "similarity", "kinds": (("day", "date"),), "similar.form": True}
    app = run_page("similar", table, **settings)

    found = told(type_cells(app, {"day": "06/02/2024"}), nearest_sentence)
    assert (numbers(found.nearest), found.likeness) == ([5], 1) and "100%" in found.said
    (warning,) = type_cells(app, {"day": "soon"}).warning
    assert "day" in warning.value and "date" in warning.value
