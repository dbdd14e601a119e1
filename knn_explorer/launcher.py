"""The `knn-explorer` command."""

import sys
from pathlib import Path

from streamlit.web import cli

from knn_explorer.hosting.config import config
from knncore import KNNError


def app_path() -> Path:
    """`app.py` of the checkout that this package runs from, or else the installed copy."""
    package = Path(__file__).parent
    installed = package / "site" / "app.py"
    return installed if installed.exists() else package.parent / "app.py"


def main() -> None:
    """Start the app, passing on any of Streamlit's flags."""
    try:
        config()
    except KNNError as error:
        sys.exit(f"knn-explorer: {error}")
    cli.main(["run", str(app_path()), *sys.argv[1:]], prog_name="knn-explorer")


if __name__ == "__main__":
    main()
