import pytest

from knn_explorer.ui.text import md


@pytest.mark.parametrize("name", ["PT08.S1(CO)", "sepal_length", "x-ray, 5%", "it's 3.5 m/s?"])
def test_a_name_with_no_markup_gets_no_escapes(name):
    assert md(name) == name


@pytest.mark.parametrize(
    ("text", "escaped"),
    [
        ("_a_ **b**", r"\_a\_ \*\*b\*\*"),
        ("![a](b)", r"\!\[a\](b)"),
        ("1. a", r"1\. a"),
        ("12) a", r"12\) a"),
        ("- a", r"\- a"),
        ("# $a$ `b` <i> &lt;", r"\# \$a\$ \`b\` \<i\> \&lt;"),
    ],
)
def test_markup_is_escaped(text, escaped):
    assert md(text) == escaped
