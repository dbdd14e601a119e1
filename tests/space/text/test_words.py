import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from knncore import Dataset, KNNClassifier, sweep_k
from knncore.space.features import read_features
from knncore.space.space import Space
from knncore.space.text import cache, words
from tests.space.text.tables import frame


@pytest.fixture
def reviews():
    cache.forget_texts()
    picks = np.random.default_rng(0).zipf(1.3, size=(600, 30)) % 5_000
    return frame([" ".join(f"Word{n}" for n in row) for row in picks])


@pytest.fixture
def split(monkeypatch):
    """The texts that are split from now on."""
    seen, plain = [], words._counts
    monkeypatch.setattr(words, "_counts", lambda texts: seen.extend(texts) or plain(texts))
    return seen


@given(st.lists(st.text("abİΣß_1é' \n", max_size=12), min_size=4, max_size=12))
def test_a_fold_has_the_tfidf_of_scikit_learn_fitted_on_its_own_rows(texts):
    texts = ["aa bb", "bb", *texts]
    features, own = read_features(frame(texts)), np.arange(len(texts) - 2)
    # scikit-learn cuts a word at İ, whose lower case has a combining dot.
    plain = [text.replace("İ", "I") for text in texts]
    expected = TfidfVectorizer().fit(plain[:-2]).transform(plain).toarray()
    space = Space(features.take(own))
    np.testing.assert_allclose(space.columns(features).toarray(), expected)
    np.testing.assert_allclose(space.columns(features.read(frame(texts))).toarray(), expected)


def test_texts_are_split_once_for_any_fit_on_any_of_them(reviews, split):
    y = np.arange(len(reviews)) % 2
    sweep_k(KNNClassifier(metric="cosine"), reviews, y, [1, 3])
    KNNClassifier(metric="cosine").fit(reviews.iloc[::-2], y[:300] % 2).predict(reviews.iloc[::2])
    assert sorted(split) == sorted(reviews["review"])


def test_some_rows_read_the_same_whatever_was_read_before(reviews):
    some = reviews.iloc[400:100:-1]
    fresh = read_features(some)
    cache.forget_texts()
    read_features(reviews)
    again = read_features(some)
    assert again.vocabularies[0].equals(fresh.vocabularies[0])
    assert (again.blocks[0] != fresh.blocks[0]).nnz == 0


def test_texts_with_the_same_words_are_a_constant_feature():
    assert Space(read_features(frame(["so good", "Good, so"]))).used == []
    assert Space(read_features(frame(["so good", "so so good"]))).used == [0]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("पैसे की वापसी में देरी", "पैसे की वापसी में देरी"),
        ("مَرْحَبًا بكم", "مَرْحَبًا بكم"),
        ("退款太慢，iPhone15坏", "退款 款太 太慢 iphone15 坏"),
        ("返金がまだ", "返金 金が がま まだ"),
        ("คืนเงิน", "คืน นเ เงิ งิน"),
        ("환불이 늦다", "환불 불이 늦다"),
        ("İstanbul HAYIR hayır", "istanbul hayir hayir"),
        ("Acme™ café’s 1️⃣ m² à", "acme café m²"),
    ],
)
def test_words_keep_their_marks_and_scripts_without_spaces_give_pairs(text, found):
    assert sorted(words.words_of(text)) == sorted(found.split())


@pytest.mark.parametrize(
    ("one", "other"),
    [
        *(
            (t, unicodedata.normalize("NFD", t))
            for t in ("Hoàn tiền chậm", "환불이 늦다", "まだです")
        ),
        ("ガイドＡＢ１２", "ｶﾞｲﾄﾞAB12"),
    ],
)
def test_the_forms_of_a_text_have_the_same_words_and_are_marked_whole(one, other):
    assert one != other and words.words_of(one) == words.words_of(other)
    for text, query in ((one, other), (other, one)):
        marked = [part.text for part in words.passages(text, query) if part.shared]
        assert marked == text.split()


def test_shared_pairs_are_marked_and_a_rare_one_over_a_common_one():
    found = words.passages("我的退款很慢。", "他的退款到了", common={"的退"})
    assert [(part.text, part.shared) for part in found] == [
        ("我", None),
        ("的", "common"),
        ("退款", "rare"),
        ("很慢。", None),
    ]


@given(st.text("aİΣ é\u0301\u0307退款ｶﾞคื\u1112\u1161।\n", max_size=12))
def test_passages_are_the_whole_text_and_mark_its_own_words(text):
    found = words.passages(text, text)
    assert "".join(part.text for part in found) == text
    marked = " ".join(part.text for part in found if part.shared)
    assert sorted(words.words_of(marked)) == sorted(words.words_of(text))


MESSAGES = {
    "English": (
        "my refund|money back",
        "a parcel|delivery",
        " ",
        "hi|please|now|again|is late|so|ok",
    ),
    "Chinese": ("退款|退钱", "包裹|快递", "", "你好|请问|今天|已经|很慢|太久了|帮我|还在等"),
    "Japanese": (
        "返金が|払い戻しが",
        "荷物が|配達が",
        "",
        "すみません|今日も|まだ|遅いです|お願いします|困ります|また|確認して",
    ),
    "Thai": ("คืนเงิน|เงินคืน", "พัสดุ|จัดส่ง", "", "สวัสดี|วันนี้|ล่าช้า|ช่วยด้วย|ยังรออยู่|อีกแล้ว|กรุณา|นานมาก"),
    "Korean": (
        "환불이|환불을",
        "배송이|배송을",
        " ",
        "안녕하세요|오늘도|아직|늦어요|도와주세요|제발|다시|기다려요",
    ),
    "Hindi": ("पैसे|वापसी", "पार्सल|डिलीवरी", " ", "नमस्ते|आज|में देरी|कृपया|फिर से|अभी भी|मदद|धीमी है"),
}


@pytest.mark.parametrize("language", MESSAGES)
def test_messages_in_any_script_are_text_and_are_learned(language):
    *topics, space, fillers = MESSAGES[language]
    random, y = np.random.default_rng(0), np.arange(300) % 2
    parts = (
        [random.choice(topics[label].split("|")), *random.choice(fillers.split("|"), 3, False)]
        for label in y
    )
    messages = [space.join(random.permutation(each)) for each in parts]
    data = Dataset.from_table(pd.DataFrame({"message": messages, "y": y}), "y")
    assert data.kinds == {"message": "text"}
    model = KNNClassifier(15, metric="cosine").fit(data.X[:200], data.y[:200])
    assert model.score(data.X[200:], data.y[200:]) >= 0.9
