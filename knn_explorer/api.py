"""Predictions over HTTP, for a shared project and for `knn-explorer serve`."""

import io
import json
import logging
import math
import secrets
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import anyio
import pandas as pd
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from knn_explorer.config import config
from knncore import KNNError, caching, load_model
from knncore.data import Table
from knncore.data.reading.source import load
from knncore.data.wording import quoted
from knncore.data.writing import write_csv
from knncore.predict.estimators import KNNModel, NeighborsBase
from knncore.predict.files import FilePredictions, predict_table, read_rows_for
from knncore.predict.intervals import LEVEL

MAX_REQUEST_BYTES = 5 * 2**20
MAX_NEIGHBOURS = 20

_JSON, _CSV = "application/json", "text/csv"
_AT_ONCE = 2

FindModel = Callable[[Request], KNNModel]
"""Gives the fitted model that a request is for, or raises `HTTPException`. It runs on a thread."""


def host_guard() -> Middleware:
    """Refuses a request that is meant for another host, as one from a rebound name is."""
    hosts = config().allowed_hosts
    return Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False)


def loaded_to_predict(path: Path) -> KNNModel:
    """The model of a `.knn` file, which has answered once, so that no caller waits for that."""
    predict_table(model := load_model(path), _blank_row(model))
    return cast(KNNModel, model)


def _blank_row(model: NeighborsBase) -> Table:
    names = map(str, model.trained_.space.schema.names)
    return Table(pd.DataFrame([dict.fromkeys(names, "")], dtype="str"))


def prediction_api(find_model: FindModel, middleware: Sequence[Middleware] = ()) -> Starlette:
    """`POST /predict` and `GET /openapi.json`."""
    limiter = anyio.CapacityLimiter(_AT_ONCE)

    async def on_thread(work: Callable[[], Response]) -> Response:
        # What the engine remembers of a caller's rows, such as embedded texts, ends with the call.
        caching.scope.set(caching.Scope())
        try:
            return await anyio.to_thread.run_sync(work, limiter=limiter)
        except KNNError as error:
            raise HTTPException(422, str(error)) from None
        except HTTPException:
            raise
        except Exception as error:  # noqa: BLE001
            # The error's own message might quote a cell, so neither it nor a traceback is logged.
            name = secrets.token_hex(4)
            logging.getLogger("knn_explorer").error("Error %s: %s", name, type(error).__name__)
            raise HTTPException(500, f"Something went wrong. The log calls it {name}.") from None

    async def predict(request: Request) -> Response:
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if kind not in (_JSON, _CSV):
            raise HTTPException(415, f"Send the header Content-Type: {_JSON}, or {_CSV}.")
        body, answer = await _body(request), _records if kind == _JSON else _csv
        return await on_thread(lambda: answer(find_model(request), body, _options(request)))

    async def describe(request: Request) -> Response:
        base = request.url.path.removesuffix("/openapi.json") or "/"
        return await on_thread(lambda: JSONResponse(openapi(find_model(request), base)))

    def refuse(_: Request, error: Exception) -> Response:
        assert isinstance(error, HTTPException)
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)

    routes = [Route("/predict", predict, methods=["POST"]), Route("/openapi.json", describe)]
    return Starlette(
        routes=routes, middleware=middleware, exception_handlers={HTTPException: refuse}
    )


async def _body(request: Request) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            _check_size(len(body))
    except ClientDisconnect:
        raise HTTPException(400, "The request ended early. Send it again.") from None
    return bytes(body)


def _check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        limit = f"{MAX_REQUEST_BYTES >> 20} MB"
        raise HTTPException(413, f"The rows take over the limit of {limit}. Send fewer at a time.")


def _options(request: Request) -> dict[str, Any]:
    given = request.query_params
    try:
        level, neighbours = float(given.get("level", LEVEL)), int(given.get("neighbours", 0))
    except ValueError:
        level, neighbours = 0, -1
    reasons = given.get("reasons", "false")
    if not (0 < level < 1 and 0 <= neighbours <= MAX_NEIGHBOURS and reasons in ("true", "false")):
        raise KNNError(
            f"level is a number between 0 and 1, neighbours a whole number up to {MAX_NEIGHBOURS}, "
            "and reasons true or false. Correct the address."
        )
    return {"level": level, "neighbours": neighbours, "reasons": reasons == "true"}


def _csv(model: KNNModel, body: bytes, options: dict[str, Any]) -> Response:
    # An archive is read like any file, so its limit is on what it unpacks to.
    _check_size(len(content := load(body, "The request")[0]))
    table = read_rows_for(model, content)
    write_csv(predict_table(model, table, **options).table(), file := io.BytesIO(), table)
    return Response(file.getvalue(), media_type=_CSV)


def _records(model: KNNModel, body: bytes, options: dict[str, Any]) -> Response:
    try:
        records = json.loads(body, parse_constant=_finite, parse_float=_finite)
        if not isinstance(records, list) or not all(isinstance(each, dict) for each in records):
            raise ValueError('it is not a list of records, such as [{"age": 30}]')
        table = _table(records)
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"The JSON can't be read: {error}.") from None
    if not records:
        return JSONResponse([])
    added = _plain(predict_table(model, table, **options))
    return JSONResponse([own | more for own, more in zip(records, added, strict=True)])


def _finite(written: str) -> float:
    if not math.isfinite(value := float(written)):
        raise ValueError(f"{quoted(written)} is no finite number. Send null for a missing one")
    return value


def _table(records: list[dict[str, Any]]) -> Table:
    """Records as a file's cells. A key that a record lacks is an empty cell."""
    names = list(dict.fromkeys(name for record in records for name in record))
    if len(names) * len(records) > MAX_REQUEST_BYTES:
        raise ValueError("its records have too few keys in common")
    if any(isinstance(cell, list | dict) for record in records for cell in record.values()):
        raise ValueError("a cell holds a list or a record. Send numbers, strings or null")
    # Half of a surrogate pair is valid JSON, and no valid text.
    json.dumps(records, ensure_ascii=False).encode()
    columns = {
        name: ["" if (cell := record.get(name)) is None else str(cell) for record in records]
        for name in names
    }
    return Table(pd.DataFrame(columns, pd.RangeIndex(len(records)), dtype="str"))


def _plain(found: FilePredictions) -> list[dict[str, Any]]:
    columns = {name: column.tolist() for name, column in found.added.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def openapi(model: KNNModel, base: str = "/") -> dict[str, Any]:
    """The description of a model's API. It names the columns and the classes, and holds no row."""
    schema = model.trained_.space.schema
    cells = {}
    for at, (name, kind) in enumerate(zip(schema.names, schema.kinds, strict=True)):
        kind = "ordered category" if at in schema.orders else kind
        types = ["number", "string", "boolean", "null"]
        cells[str(name)] = {"type": types, "description": f"A feature: {kind}"}
    (example,) = _plain(predict_table(model, _blank_row(model)))
    kinds = {bool: "boolean", str: "string"}
    added = {name: {"type": kinds.get(type(cell), "number")} for name, cell in example.items()}

    def content(properties: dict[str, Any]) -> dict[str, Any]:
        records = {"type": "array", "items": {"type": "object", "properties": properties}}
        return {_JSON: {"schema": records}, _CSV: {"schema": {"type": "string"}}}

    def option(name: str, description: str, **values: Any) -> dict[str, Any]:
        return {"name": name, "in": "query", "description": description, "schema": values}

    error = {"type": "object", "properties": {"error": {"type": "string"}}, "required": ["error"]}
    refusals = {
        "400": "The JSON can't be read.",
        "404": "No model is here.",
        "413": f"The rows take over {MAX_REQUEST_BYTES >> 20} MB.",
        "415": "The Content-Type is neither JSON nor CSV.",
        "422": "The rows or the options don't suit the model, as when a column is missing.",
    }
    share = {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1, "default": LEVEL}
    count = {"type": "integer", "minimum": 0, "maximum": MAX_NEIGHBOURS, "default": 0}
    operation = {
        "operationId": "predict",
        "summary": "The rows with their predictions. JSON gets JSON, and CSV gets CSV.",
        "description": "Columns are matched by name. An unreadable cell is filled, and flagged.",
        "parameters": [
            option("level", "Of a regression's intervals", **share),
            option("neighbours", "How many of each row's nearest rows to name", **count),
            option("reasons", "Name the features that count most", type="boolean", default=False),
        ],
        "requestBody": {"required": True, "content": content(cells)},
        "responses": {
            "200": {"description": "A row for each row sent.", "content": content(cells | added)},
            **{
                status: {"description": cause, "content": {_JSON: {"schema": error}}}
                for status, cause in refusals.items()
            },
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": f"KNN Explorer: {model.target_name_ or 'predictions'}", "version": "1"},
        "servers": [{"url": base}],
        "paths": {"/predict": {"post": operation}},
    }
