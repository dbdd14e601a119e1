import pandas as pd

from tests.app.running import (
    run_page,
    type_cells,
    words,
)


def test_a_date_is_typed_as_the_table_writes_it_and_a_bad_one_is_called_a_date():
    days = pd.date_range("2024-01-01", periods=40, freq="9D").strftime("%d/%m/%Y")
    table = pd.DataFrame({"day": days, "size": ["low", "medium", "high", "low"] * 10})
    settings = {"task": "similarity", "kinds": (("day", "date"),), "similar.form": True}
    app = run_page("similar", table, **settings)

    def typed(cell):
        return words(type_cells(app, {"day": cell}))

    assert "“Row 5”, 100% alike" in typed("06/02/2024")
    assert "day needs a date" in typed("soon")
