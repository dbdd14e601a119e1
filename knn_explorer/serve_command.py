"""`knn-explorer serve`: a saved model's predictions over HTTP, without the app."""

import argparse
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

import uvicorn

from knn_explorer.api import host_guard, loaded_to_predict, prediction_api
from knncore import KNNError

_LOOPBACK = "127.0.0.1"


def serve_command(argv: Sequence[str]) -> None:
    """Exits with 1 and the cause on a bad file or a busy port, and with 2 on bad arguments."""
    parser = argparse.ArgumentParser(
        prog="knn-explorer serve",
        description="Answer POST /predict on this machine, with JSON records or CSV.",
    )
    parser.add_argument("model", type=Path, help="a .knn file, from Save project or save_model")
    parser.add_argument("--port", type=int, default=8600, help="on 127.0.0.1 (default: 8600)")
    arguments = parser.parse_args(argv)
    try:
        guard, model = host_guard(), loaded_to_predict(arguments.model)
    except KNNError as error:
        sys.exit(f"knn-explorer: {error}")
    try:
        listener = socket.create_server((_LOOPBACK, arguments.port))
    except (OSError, OverflowError) as error:
        sys.exit(f"knn-explorer: Port {arguments.port} can't be used ({error}). Give another.")
    # Or the body of an answer would wait for its header to be acknowledged, some 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://{_LOOPBACK}:{listener.getsockname()[1]}"
    print(f"POST rows to {address}/predict. It is described at {address}/openapi.json.", flush=True)
    app = prediction_api(lambda _: model, [guard])
    uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False)).run([listener])
