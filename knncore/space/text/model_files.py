"""Where the sentence-embedding model's files are, and how to get them.

Only the environment variable KNN_TEXT_MODEL chooses the model. No parameter does, so no link or
saved file can have anything else fetched or read.
"""

import os
import re
import sys
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from knncore.errors import KNNError

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
DEFAULT_BYTES = 91_099_267
_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"

_FILES = _WEIGHTS, _TOKENIZER = "onnx/model.onnx", "tokenizer.json"
_PACKAGES = ("onnxruntime", "tokenizers", "huggingface_hub")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")

INSTALL_COMMAND = 'pip install ".[text]"'
DOWNLOAD_COMMAND = "python -m knncore.space.text"


@dataclass(frozen=True)
class ModelFiles:
    weights: Path
    tokenizer: Path


def model_name() -> str:
    """A name on the Hugging Face Hub, or a folder."""
    return os.environ.get("KNN_TEXT_MODEL", "").strip() or DEFAULT_MODEL


def is_installed() -> bool:
    return all(map(find_spec, _PACKAGES))


def is_ready() -> bool:
    """Whether texts can be embedded now, with no network."""
    return local_files() is not None


def local_files() -> ModelFiles | None:
    if not is_installed():
        return None
    name, paths = model_name(), []
    if (folder := Path(name)).is_dir():
        beside = folder / Path(_WEIGHTS).name
        paths = [beside if beside.is_file() else folder / _WEIGHTS, folder / _TOKENIZER]
    elif _HUB_NAME.fullmatch(name):
        from huggingface_hub import try_to_load_from_cache

        found = (try_to_load_from_cache(name, f, revision=_revision()) for f in _FILES)
        paths = [Path(path) for path in found if isinstance(path, str)]
    return ModelFiles(*paths) if len(paths) == 2 and all(map(Path.is_file, paths)) else None


def download() -> ModelFiles:
    """The files. Any that are missing are fetched, after their size is written to stderr."""
    if (files := local_files()) is not None:
        return files
    if not is_installed():
        raise KNNError(
            f"Placing texts by meaning needs the `text` extra. Run {INSTALL_COMMAND} in KNN "
            "Explorer's folder."
        )
    if Path(name := model_name()).is_dir() or not _HUB_NAME.fullmatch(name):
        raise KNNError(
            f"KNN_TEXT_MODEL is {name!r}. Give a Hugging Face name such as {DEFAULT_MODEL}, or a "
            f"folder that holds {_TOKENIZER} and {_WEIGHTS}."
        )
    from huggingface_hub import hf_hub_download

    try:
        size = sum(
            hf_hub_download(name, file, revision=_revision(), dry_run=True).file_size or 0
            for file in _FILES
        )
        print(f"Downloading the text model {name}, {megabytes(size)}.", file=sys.stderr)
        return ModelFiles(*(Path(hf_hub_download(name, f, revision=_revision())) for f in _FILES))
    except Exception as error:
        # The client's errors, of the network, the Hub and the disk, share no narrower class.
        raise KNNError(
            f"The text model {name} could not be downloaded ({type(error).__name__}). Check the "
            f"connection, or set KNN_TEXT_MODEL to a folder with its {_TOKENIZER} and {_WEIGHTS}."
        ) from error


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"


def _revision() -> str | None:
    return _DEFAULT_REVISION if model_name() == DEFAULT_MODEL else None
