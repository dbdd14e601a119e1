import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knn_explorer.ui.downloads import csv_bytes, csv_name
from knncore import Dataset, KNNClassifier, KNNRegressor, read_table
from knncore.data import conform
from knncore.data.new_rows import read_new_rows
from knncore.predict.files import predict_table

TEXT = st.text("'=+-@a1", min_size=1, max_size=4)


@settings(max_examples=100, derandomize=True)
@given(TEXT, st.lists(TEXT, min_size=1, max_size=4))
def test_a_download_reads_back_as_it_was(name, cells):
    table = pd.DataFrame({"n": "2.5", name + "x": cells})
    assert read_table(csv_bytes(table), header=True, verbatim=True).frame.equals(table)


@pytest.mark.parametrize(("separator", "decimal"), [(",", "."), (";", ","), ("\t", ",")])
def test_the_template_gives_the_features_that_it_was_made_from(separator, decimal):
    table = pd.DataFrame(
        {
            "test": ["+ve", "-ve", "-ve"] * 4,
            "+/-": [1.125, 2.375, 3.125, 4.625, 5.875, 0.5] * 2,
            "y": list("aaab") * 3,
        }
    )
    content = table.to_csv(index=False, sep=separator, decimal=decimal).encode()
    data = Dataset.from_table(read_table(content), "y")
    template = csv_bytes(data.table.frame[:5][list(data.X)], data.table)
    assert f"'+ve{separator}1{decimal}125".encode() in template
    new = conform(read_new_rows(template, data.schema, "y"), data.X)
    pd.testing.assert_frame_equal(new, data.X[:5])


@pytest.mark.parametrize(
    ("model", "y", "predicted"),
    [(KNNClassifier, [0, 0, 1, 1] * 2, "0"), (KNNRegressor, [0.5, 0.5, 2.25, 3.5] * 2, "0,5")],
)
@pytest.mark.parametrize(("separator", "name"), [(";", "p.csv"), ("\t", "p.tsv")])
def test_new_rows_come_back_in_their_dialect_row_for_row(model, y, predicted, separator, name):
    data = Dataset.from_table(pd.DataFrame({"x": [1.5, 1.75, 8, 9, 1.25, 2, 7, 9.5], "y": y}), "y")
    lines = ["who;x", ";", "Al, Jr;1,6", ";", ";", "Bo;8,5", ";"]
    table = read_new_rows("\n".join(lines).replace(";", separator).encode(), data.schema, "y")
    found = predict_table(model(n_neighbors=1).fit(data.X, data.y), table)
    back = csv_bytes(found.table(), table).decode("utf-8-sig").splitlines()
    cells = [line.split(separator) for line in back]
    assert [";".join(row[:2]) for row in cells] == lines
    assert cells[2][2] == predicted
    assert not any(cells[1] + cells[3] + cells[6])
    assert "." not in "".join(back)
    assert csv_name("p", table) == name
