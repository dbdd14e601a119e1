import numpy as np
import pandas as pd
import pytest

from knncore.data import column_kinds
from knncore.errors import KNNError
from tests.formats import declare_text

PROSE = ["it was a fine film", "not worth the money", "would see it again", "far too long for me"]


@pytest.mark.parametrize(
    ("column", "kind"),
    [
        (pd.Series([1, 2]), "number"),
        (pd.Series([1, None], dtype="Int64"), "number"),
        (pd.Series([1, 2.5, None], dtype=object), "number"),
        (pd.Series(["1.5", "2"]), "number"),
        (pd.Series([None, None]), "number"),
        (pd.Series([True, False]), "category"),
        (pd.Series([True, None], dtype="boolean"), "category"),
        (pd.Series([1, 2], dtype="category"), "category"),
        (pd.Series(PROSE, dtype="category"), "category"),
        (pd.Series(["007", "12"]), "category"),
        (pd.Series([1, "a"]), "category"),
        (pd.Series(["Doe, Mr. John Henry", "Roe, Mrs. Jane Ann"]), "category"),
        (pd.Series(PROSE * 10), "category"),
        (pd.Series([*PROSE, None]), "text"),
        (pd.Series(PROSE).str.replace(" ", "\u00a0"), "text"),
        (pd.Series(["退款一直没有到账", "快递什么时候能到"]), "text"),
        (pd.Series(["η επιστροφή αργεί πολύ", "δεν ήρθε το δέμα"]), "text"),
        (pd.Series(["hoàn tiền quá chậm", "đơn hàng bị mất"]), "text"),
        (pd.Series(["لم يصل الطلب حتى الآن", "أريد استرجاع المبلغ من فضلك"]), "text"),
        (pd.Series(["王小明", "欧阳娜娜", "李伟"]), "category"),
        (pd.Series(["山田 太郎", "さとう はなこ"]), "category"),
        (pd.Series(["สมชาย รัตนเรืองรองบวรทิพย์", "กาญจนา ศรีสวัสดิ์"]), "category"),
        (pd.Series(["김민준", "이서연"]), "category"),
        (pd.Series(["राहुल कुमार शर्मा", "प्रिया सिंह"]), "category"),
        (pd.Series(["Nguyễn Văn An", "Trần Thị Bích Ngọc"]), "category"),
    ],
)
def test_a_columns_kind_follows_its_values_in_any_order(column, kind):
    for rows in (column, column[::-1]):
        assert column_kinds(pd.DataFrame({("any", 0): rows})) == {("any", 0): kind}


def test_columns_named_as_text_are_text():
    X = pd.DataFrame({"word": ["a", "b"]})
    declare_text(X, "word")
    assert column_kinds(X) == {"word": "text"}


@pytest.mark.parametrize("values", [pd.to_timedelta([1, 2], "D"), np.array([1j, 2j])])
def test_a_column_without_a_distance_is_refused_by_name(values):
    with pytest.raises(KNNError, match="'odd'"):
        column_kinds(pd.DataFrame({"odd": values}))
