"""The route at which a shared project's model answers."""

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.routing import Mount

from knn_explorer.api import loaded_to_predict, prediction_api
from knn_explorer.session.tab import pool, store
from knn_explorer.sharing.team import api_path
from knn_explorer.store.shared import find_shared
from knncore.predict.estimators import KNNModel

_BYTES_A_CELL = 24
"""A model holds its rows as given, as points, and in its index."""


def team_api() -> Mount:
    return Mount(api_path("{token}"), prediction_api(_model))


def _model(request: Request) -> KNNModel:
    shared = find_shared(store(), request.path_params["token"])
    if shared is None or not shared.target:
        raise HTTPException(404, "No model is shared at this address. It may have been withdrawn.")
    model: KNNModel | None = pool().cache.get(shared.project, shared.digest)
    if model is None:
        model = loaded_to_predict(shared.path(store()))
        size = _BYTES_A_CELL * shared.row_count * model.n_features_in_
        pool().cache.put(shared.project, shared.digest, model, size)
    return model
