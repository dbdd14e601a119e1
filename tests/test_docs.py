import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from knn_explorer.session.settings import CODECS

ROOT = Path(__file__).parents[1]
DOCS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(doc):
    return re.findall(r"^```python\n(.*?)^```", doc.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("doc", [doc for doc in DOCS if examples(doc)], ids=lambda doc: doc.name)
def test_a_docs_examples_run_in_order(doc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    houses = pd.DataFrame(np.random.default_rng(0).random((60, 3)), columns=["a", "b", "price"])
    houses.to_csv("houses.csv", index=False)
    houses[["b", "a"]].to_csv("new.csv", index=False)
    names = {}
    for example in examples(doc):
        exec(compile(example, doc.name, "exec"), names)


@pytest.mark.parametrize("doc", DOCS, ids=lambda doc: doc.name)
def test_a_docs_links_lead_somewhere(doc):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", doc.read_text("utf-8")):
        target = doc.parent / path if path else doc
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_every_setting_is_in_the_documented_link_format():
    keys = re.findall(
        r"^\| (.*?) \|", (ROOT / "docs" / "sharing.md").read_text("utf-8"), re.MULTILINE
    )
    assert CODECS.keys() <= set(re.findall(r"`(\w+)`", " ".join(keys)))
