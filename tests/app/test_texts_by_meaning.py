import re
from html import unescape

import pytest

from knn_explorer.ui.metric_names import unsuited
from knn_explorer.ui.shared_words import marked_html
from knncore.space.text import model_files
from knncore.space.text.words import passages
from tests.app.running import (
    checked,
    run_page,
    tab_of,
    words,
)
from tests.space.text.tables import TOPICS


def marked(app):
    (found,) = (
        each.proto.body for each in app.get("html") if '<ol class="shared' in each.proto.body
    )
    return found


def test_shared_words_are_marked_and_markup_stays_text():
    text = "The <img src=x> CARD & the cards"
    html = marked_html(passages(text, "my card, the img", {"the"}))
    assert re.findall(r'<mark class="(\w+)">(\w+)', html) == [
        ("common", "The"),
        ("rare", "img"),
        ("rare", "CARD"),
        ("common", "the"),
    ]
    assert unescape(re.sub("<.*?>", "", html)) == text


def test_a_long_text_is_shown_around_its_first_rare_shared_word():
    html = marked_html(passages("dull " * 999 + "gem" + " dull" * 999, "a gem"))
    assert len(html) < 700 and html[0] == html[-1] == "…" and ">gem</mark>" in html


def test_predict_marks_words_in_place_of_a_single_bar():
    app = run_page("predict", TOPICS)
    assert ">picture</mark>" in marked(app) and "<b>" not in marked(app)
    assert len(app.get("plotly_chart")) == 1


@pytest.mark.parametrize("text", ["words", "meaning"])
def test_similar_marks_each_neighbours_words(text_model, text):
    app = run_page("similar", TOPICS, task="similarity", text=text)
    marked = [each.proto.body for each in app.get("html") if each.proto.body.startswith("<p")]
    assert len(marked) == 5 and all(">picture</mark>" in m and "<b>" not in m for m in marked)
    assert app.session_state.session.work.finder.text == text


def test_a_view_that_asks_for_meaning_downloads_only_on_a_click(text_model, monkeypatch):
    files, downloads = model_files.local_files(), []
    monkeypatch.setattr(model_files, "local_files", lambda: files if downloads else None)
    monkeypatch.setattr(model_files, "download", lambda: downloads.append(1))
    app = run_page("choose-k", TOPICS, text="meaning")
    assert model_files.DEFAULT_MODEL in app.info[0].value and not downloads
    assert app.session_state.session.work.model.text == "words"
    checked(next(b for b in app.button if b.label == "Download 91 MB").click().run())
    assert app.session_state.session.work.model.text == "meaning"
    assert not app.info


def test_a_server_without_the_model_says_how_to_get_it():
    app = run_page("choose-k", TOPICS, text="meaning")
    assert model_files.DOWNLOAD_COMMAND in words(app)
    assert not [button for button in app.button if "MB" in button.label]


@pytest.mark.parametrize("page", ["explore", "data", "metrics", "tune", "predict", "dimensions"])
def test_pages_open_by_meaning(text_model, page):
    app = run_page(page, TOPICS, text="meaning")
    assert not app.error and app.session_state.session.work.model.text == "meaning"


def test_texts_by_meaning_are_not_said_to_have_a_column_for_each_word(text_model):
    app = run_page("metrics", TOPICS, text="meaning", **{"metrics.part": "learned"})
    assert unsuited(tab_of(app).work)["learned"] in words(app) and "column for" not in words(app)


def test_a_table_is_embedded_once_for_every_page_and_worker(text_model, remembered):
    app = run_page("choose-k", TOPICS, text="meaning")
    assert (embedded := remembered.count("vectors")) >= TOPICS["text"].nunique()
    tab_of(app).pool.processes.forget(tab_of(app).work.history.id)
    checked(app.switch_page("pages/evaluate.py").run())
    assert remembered.count("vectors") == embedded
