"""The `knn-explorer` command."""

import sys
from pathlib import Path

from knn_explorer.config import config
from knn_explorer.predict_command import predict_command
from knn_explorer.store.database import Store
from knncore import KNNError


def app_path() -> Path:
    """`app.py` of the checkout that this package runs from, or else the installed copy."""
    package = Path(__file__).parent
    installed = package / "site" / "app.py"
    return installed if installed.exists() else package.parent / "app.py"


def main() -> None:
    """Run `predict` or `serve`, or else start the app, passing on any of Streamlit's flags."""
    if sys.argv[1:2] == ["predict"]:
        predict_command(sys.argv[2:])
    elif sys.argv[1:2] == ["serve"]:
        # Each command imports only the server that it runs.
        from knn_explorer.serve_command import serve_command

        serve_command(sys.argv[2:])
    else:
        _start_app()


def _start_app() -> None:
    from streamlit.web import cli

    if "--help" in sys.argv:
        print("To predict with a saved model, see: knn-explorer predict --help, or serve --help\n")
    try:
        Store(config().home, config().store_bytes).close()
    except KNNError as error:
        sys.exit(f"knn-explorer: {error}")
    cli.main(["run", str(app_path()), *sys.argv[1:]], prog_name="knn-explorer")


if __name__ == "__main__":
    main()
