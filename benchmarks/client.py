"""A visitor without a browser. It speaks Streamlit's own protocol to a server on loopback.

Fifteen browsers would take more of a small machine than the server that they are to measure.
"""

import time
from typing import Any

import requests
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ClientState_pb2 import ClientState
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.sync.client import connect

from knn_explorer.session.tab import COOKIE

_PATIENCE_SECONDS = 600
# A fragment that reruns this often is following a job.
_LONGEST_POLL_SECONDS = 5


class Client:
    def __init__(self, url: str, cookie: str | None = None) -> None:
        """With an earlier client's `cookie`, it is a new tab of that browser."""
        self.url, self.page = url, ""
        self.http = requests.Session()
        self.http.trust_env = False
        self.http.get(f"{url}/_stcore/health", timeout=_PATIENCE_SECONDS)
        self.token = str(self.http.cookies["_streamlit_xsrf"])
        self.cookie = cookie or str(self.http.cookies[COOKIE])
        address = f"{url.replace('http', 'ws', 1)}/_stcore/stream"
        self.socket = connect(
            address,
            proxy=None,
            legacy=True,
            max_size=None,
            ping_interval=None,
            open_timeout=60,
            additional_headers={"Cookie": f"{COOKIE}={self.cookie}"},
        )
        self.session_id = self.query = ""
        self.elements: list[tuple[str, Any]] = []
        """What the last run drew: each element's kind and content."""
        self.heard = bytearray()
        """Every byte that the server has sent."""
        self._script = ""
        self.timers: dict[str, float] = {}
        """The interval of each fragment that reruns by itself."""

    def close(self) -> None:
        self.socket.close()
        self.http.close()

    def visit(self, page: str, query: str = "") -> float:
        self.page = page
        return self._run(query=query)

    def choose(self, label: str, option: str) -> float:
        return self._run(WidgetState(id=self._widget("selectbox", label), string_value=option))

    def slide(self, label: str, option: str) -> float:
        state = WidgetState(id=self._widget("slider", label))
        state.string_array_value.data.append(option)
        return self._run(state)

    def press(self, *labels: str) -> float:
        return self._run(WidgetState(id=self._widget("button", *labels), trigger_value=True))

    def poll(self, fragment: str, *states: WidgetState) -> None:
        sent = {"widget_states": {"widgets": states}, "page_script_hash": self._script}
        self._rerun(fragment_id=fragment, is_auto_rerun=True, **sent)

    def upload(self, name: str, content: bytes, label: str = "Upload a table") -> float:
        request = BackMsg()
        request.file_urls_request.session_id = self.session_id
        request.file_urls_request.file_names.append(name)
        self.socket.send(request.SerializeToString())
        urls = self._until("file_urls_response").file_urls_response.file_urls[0]
        self.http.put(
            self.url + urls.upload_url,
            files={"file": (name, content)},
            headers={"X-Xsrftoken": self.token},
            timeout=_PATIENCE_SECONDS,
        ).raise_for_status()
        state = WidgetState(id=self._widget("file_uploader", label))
        files = state.file_uploader_state_value.uploaded_file_info
        files.add(name=name, size=len(content), file_id=urls.file_id, file_urls=urls)
        return self._run(state)

    @property
    def words(self) -> str:
        bodies = (content.body for kind, content in self.elements if kind in ("markdown", "alert"))
        return "\n".join(bodies).replace("\\", "").replace("\u2060", "")

    @property
    def alerts(self) -> list[str]:
        """Errors, warnings and notices."""
        bodies = (content.body for kind, content in self.elements if kind == "alert")
        return [body.replace("\\", "") for body in bodies]

    @property
    def errors(self) -> list[str]:
        return [
            "an exception" if kind == "exception" else content.body.replace("\\", "")
            for kind, content in self.elements
            if kind == "exception" or (kind == "alert" and content.format == content.ERROR)
        ]

    def _widget(self, kind: str, *labels: str) -> str:
        return next(w.id for k, w in self.elements if k == kind and w.label.startswith(labels))

    def _run(self, *states: WidgetState, query: str = "") -> float:
        """Seconds until the page is whole, with every job that it follows, as a browser would."""
        start = asked = time.perf_counter()
        self._rerun(query_string=query, widget_states={"widgets": states})
        while polls := [each for each in self.timers.items() if each[1] < _LONGEST_POLL_SECONDS]:
            fragment, interval = polls[0]
            time.sleep(max(0, asked + interval - time.perf_counter()))
            asked = time.perf_counter()
            self.poll(fragment)
        return time.perf_counter() - start

    def _rerun(self, **state: Any) -> None:
        request = BackMsg(rerun_script=ClientState(page_name=self.page, **state))
        self.socket.send(request.SerializeToString())
        while self._until("script_finished").script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN:
            pass

    def _until(self, wanted: str) -> ForwardMsg:
        while True:
            content = self.socket.recv(_PATIENCE_SECONDS, decode=False)
            self.heard += content
            message = ForwardMsg.FromString(content)
            if message.HasField("new_session"):
                self.session_id = message.new_session.initialize.session_id
                if not message.metadata.run.fragment_ids:
                    self.elements, self.timers = [], {}
            elif message.HasField("page_info_changed"):
                self.query = message.page_info_changed.query_string
            elif message.HasField("navigation"):
                self._script = message.navigation.page_script_hash
            elif message.auto_rerun.interval:
                self.timers[message.auto_rerun.fragment_id] = message.auto_rerun.interval
            elif kind := message.delta.new_element.WhichOneof("type"):
                self.elements.append((kind, getattr(message.delta.new_element, kind)))
            if message.HasField(wanted):
                return message
