"""The real app's WebSocket, with Streamlit's look-ups of this machine's addresses mocked."""

import http.client
import sys

import pytest

from tests.browser.driving import WEBSOCKET, serving

MOCKED = """
from streamlit import net_util
from knn_explorer import launcher
from knn_explorer.jobs import warming

net_util.get_internal_ip = net_util.get_external_ip = lambda: print("LOOKED UP", flush=True)
warming.warm_kernels = lambda: None
launcher.main()
"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    log = tmp_path_factory.mktemp("guards") / "log"
    listed = "--server.corsAllowedOrigins=https://listed.example"
    with (
        log.open("w") as file,
        serving(listed, command=[sys.executable, "-c", MOCKED], log=file) as (url, _),
    ):
        yield url.removeprefix("http://"), log


@pytest.mark.parametrize(
    ("origin", "status"),
    [
        ("http://{host}", 101),
        ("https://{host}", 101),
        ("https://listed.example", 101),
        ("https://other.example", 403),
        ("http://{host}.other.example", 403),
        ("http://127.0.0.1:1", 403),
        ("null", 403),
    ],
)
def test_a_foreign_origin_is_refused_before_any_address_is_looked_up(server, origin, status):
    host, log = server
    connection = http.client.HTTPConnection(host, timeout=30)
    headers = WEBSOCKET | {"Origin": origin.format(host=host)}
    connection.request("GET", "/_stcore/stream", headers=headers)
    assert connection.getresponse().status == status
    assert "LOOKED UP" not in log.read_text()
