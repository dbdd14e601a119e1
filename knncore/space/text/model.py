"""The sentence-embedding model, run on this machine by ONNX Runtime."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import closing
from functools import lru_cache

import numpy as np

from knncore.errors import KNNError
from knncore.limits import MAX_CELLS
from knncore.progress import Progress, silent
from knncore.space.text import cache
from knncore.space.text.model_files import ModelFiles, download, model_name
from knncore.threads import ordered_map

# A longer text is placed by its beginning.
_MOST_TOKENS = 256


class TextModel:
    """`fingerprint` stands for the files' contents, and `width` is a vector's length."""

    def __init__(self, files: ModelFiles) -> None:
        # Unless this is set before the import, the runtime reports on its use over the network.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime
        import tokenizers

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # The engine's own pool spreads the texts over the cores.
        options.intra_op_num_threads = 1
        try:
            tokenizer = tokenizers.Tokenizer.from_file(files.tokenizer)
            tokenizer.padding, tokenizer.truncation = None, tokenizers.Truncation(_MOST_TOKENS)
            self._tokenizer = tokenizer.compile()
            self._session = onnxruntime.InferenceSession(
                files.weights, options, ["CPUExecutionProvider"]
            )
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.width = len(self._vector("text"))
        except Exception as error:
            # The runtime's errors share no narrower class.
            raise KNNError(
                f"The text model {model_name()} can't be run ({error}). Set KNN_TEXT_MODEL to a "
                "sentence-embedding model in ONNX form."
            ) from error
        digest = hashlib.sha256()
        for path in (files.weights, files.tokenizer):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        self.fingerprint = digest.hexdigest()[:16]

    def check_count(self, texts: int) -> None:
        """Refuse more texts than the limit on a table's cells has room for."""
        if texts * self.width > MAX_CELLS:
            raise KNNError(
                f"There are {texts:,} texts, and at most {MAX_CELLS // self.width:,} can be "
                "compared by meaning. Use a sample of the rows, or compare them by words."
            )

    def embed(self, texts: Sequence[str], progress: Progress | None = None) -> list[np.ndarray]:
        """Each text's unit vector, or zeros for a blank one. A stopped call keeps what it did."""
        self.check_count(len(texts))
        report, digests = progress or silent, cache.digests(texts)
        distinct = dict(zip(digests, texts, strict=True))
        known = ((digest, cache.known_vector(self.fingerprint, digest)) for digest in distinct)
        vectors = {digest: vector for digest, vector in known if vector is not None}
        new = [digest for digest in distinct if digest not in vectors]
        with closing(ordered_map(self._vector, [distinct[digest] for digest in new])) as arriving:
            for digest, vector in zip(new, arriving, strict=True):
                vectors[digest] = vector
                cache.keep_vector(self.fingerprint, digest, vector)
                report(len(vectors) / len(distinct))
        return [vectors[digest] for digest in digests]

    def _vector(self, text: str) -> np.ndarray:
        """The mean of its tokens' vectors. Run alone, so no batch or padding can move a digit."""
        if not text.strip():
            return np.zeros(self.width, np.float32)
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        (tokens,), *_ = self._session.run(None, {name: given[name] for name in self._inputs})
        mean = np.atleast_2d(tokens).mean(axis=0, dtype=np.float32)
        return mean / np.linalg.norm(mean)


_loaded = lru_cache(maxsize=1)(TextModel)


def text_model() -> TextModel:
    """The one that KNN_TEXT_MODEL names, downloaded first if it must be."""
    return _loaded(download())
