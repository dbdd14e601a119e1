import pytest

from knncore.data import EncodingError, read_table


def table_of(labels, rows_before=0):
    return "name,n\n" + "a,1\n" * rows_before + "".join(f"{label},2\n" for label in labels)


@pytest.mark.parametrize(
    ("labels", "encoding", "locale"),
    [
        ("Москва Казань", "cp1251", None),
        ("北京 上海", "gb18030", None),
        ("台北 高雄 臺中", "cp950", None),
        ("東京、 大阪 髙橋①", "cp932", None),
        ("서울 부산 똠방각하", "cp949", None),
        ("Αθήνα Πάτρα", "cp1253", None),
        ("กรุงเทพ เชียงใหม่", "cp874", "en-US"),
        ("Łódź Gdańsk Świnoujście", "cp1250", "pl-PL"),
        ("Plzeň Třebíč Šumperk", "cp1250", "cs"),
        ("İstanbul Muğla Şırnak", "cp1254", "tr_TR.UTF-8"),
        ("男 女", "gb18030", "zh-CN"),
        ("男 女", "cp950", "zh-Hant-TW"),
        ("да нет", "cp1251", "ru"),
        ("Zürich Málaga", "cp1252", "?!.É"),
    ],
)
@pytest.mark.parametrize("rows_before", [0, 40_000])
def test_a_code_page_is_detected_kept_and_shown(labels, encoding, locale, rows_before):
    labels = labels.split()
    table = read_table(table_of(labels * 9, rows_before).encode(encoding), locale=locale)
    assert table.frame["name"][-len(labels) :].tolist() == labels
    assert table.written["name"].iloc[-1] == labels[-1]
    assert (table.encoding, table.encoding_sample) == (encoding, tuple(labels))


@pytest.mark.parametrize(
    "labels",
    [[f"£{n} a" for n in range(500)], ["€", "€€-€€€", "€€€€"], ["£", "££", "£££"], ["SÃO", "AÇÃO"]],
    ids=range(4),
)
def test_western_symbols_are_not_taken_for_another_script(labels):
    assert read_table(table_of(labels * 9).encode("cp1252")).encoding == "cp1252"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("length", [1, 30_000, 30_001, 100_000])
@pytest.mark.parametrize("shift", range(3))
def test_unicode_is_known_wherever_the_sample_ends_and_needs_no_words(encoding, length, shift):
    label = "a" * shift + "語" * length
    text = table_of([label] * (100_000 // length // 4 + 2))
    table = read_table(text.encode(encoding), locale="ru")
    assert table.frame["name"].iloc[-1] == label
    assert (table.encoding, table.encoding_sample) == (encoding, ())


def test_one_foreign_letter_is_too_little_to_guess_from():
    content = table_of(["Ќ"]).encode("cp1251")
    with pytest.raises(EncodingError, match="too few other letters"):
        read_table(content)
    assert read_table(content, encoding="Windows-1251").encoding == "cp1251"
