import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import sparse

from knncore.search import group_rows

VALUES = st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0, np.nextafter(1, 2)])


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array])
@given(arrays(float, array_shapes(min_dims=2, max_dims=2, max_side=12), elements=VALUES))
def test_groups_are_exactly_the_equal_rows(form, points):
    members = {}
    for number, row in enumerate(points):
        members.setdefault(tuple(row), []).append(number)
    groups = group_rows(form(points))
    assert [part.tolist() for part in np.split(groups.rows, groups.starts[1:-1])] == [
        *members.values()
    ]
    assert groups.counts.tolist() == [len(rows) for rows in members.values()]
    assert groups.of_row.tolist() == [list(members).index(tuple(row)) for row in points]
