from knn_explorer.workspace import Workspace


def report(work: Workspace, with_rows: bool) -> str:
    raise NotImplementedError
