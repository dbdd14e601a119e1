"""Keeps a timer's rerun from changing anything.

The browser sends every control's value with each rerun, those of a fragment's timer too. If the
server has just moved a control, as when the best K arrives, a poll that was already on its way has
the earlier value, which Streamlit would take for the person's own change.
"""

from starlette.types import ASGIApp, Message, Receive, Scope, Send
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg


class PollsWithoutValues:
    """Middleware that takes the controls' values out of each poll."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_run_awaited = False

        async def received() -> Message:
            nonlocal is_run_awaited
            while content := (message := await receive()).get("bytes"):
                request = BackMsg.FromString(content)
                rerun = request.rerun_script
                if not rerun.is_auto_rerun:
                    is_run_awaited |= request.HasField("rerun_script") and not rerun.fragment_id
                    break
                # Merged with a person's rerun that has yet to start, it would erase their change.
                if not is_run_awaited:
                    rerun.ClearField("widget_states")
                    return {**message, "bytes": request.SerializeToString()}
            return message

        async def sent(message: Message) -> None:
            nonlocal is_run_awaited
            if is_run_awaited and (content := message.get("bytes")):
                answer = ForwardMsg.FromString(content)
                is_run_awaited = not answer.HasField("new_session") or bool(
                    answer.metadata.run.fragment_ids
                )
            await send(message)

        is_socket = scope["type"] == "websocket"
        await (self._app(scope, received, sent) if is_socket else self._app(scope, receive, send))
