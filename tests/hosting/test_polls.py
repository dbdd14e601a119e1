from contextlib import closing

from streamlit.proto.WidgetStates_pb2 import WidgetState

from benchmarks.client import Client
from tests.browser.driving import serving


def test_a_poll_with_a_controls_earlier_value_changes_nothing():
    with serving() as (url, _), closing(Client(url)) as client:

        def metric():
            (box,) = (
                w for kind, w in client.elements if kind == "selectbox" and w.label == "Metric"
            )
            return box

        client.visit("choose-k", "data=iris")
        client.choose("Metric", "Manhattan")
        stale = WidgetState(id=metric().id, string_value="Chebyshev")
        client.poll(next(iter(client.timers)), stale)
        client.visit("choose-k")
        assert metric().raw_value == "Manhattan"
