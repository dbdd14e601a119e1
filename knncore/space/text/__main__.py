"""Downloads the text model: `python -m knncore.space.text`."""

import sys

from knncore.errors import KNNError
from knncore.space.text.model_files import download

if __name__ == "__main__":
    try:
        print(f"The text model is at {download().weights}")
    except KNNError as error:
        sys.exit(str(error))
