import unicodedata

import numpy as np
import pytest

from knncore.data import read_table


def read(cells, separator="\t", **options):
    rows = "".join(f"{cell}{separator}k\n" for cell in cells)
    return read_table(f"x{separator}kind\n{rows}".encode(), **options)


def column(cells, **options):
    values = read(cells, **options).frame["x"]
    return values.astype(object).where(values.notna(), None).tolist()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "12"], [1234.5, 12]),
        (["1 234,5", "1\u00a0000"], [1234.5, 1000]),
        (["1'234.5", "2"], [1234.5, 2]),
        (["1,234,567", "1,200"], [1234567, 1200]),
        (["12,34,567", "5"], [1234567, 5]),
        (["$1,200", "-$5.50", "$-3", "($7)"], [1200, -5.5, -3, -7]),
        (["12,50 €", "3 €"], [12.5, 3]),
        (["12.5 kg", "?", "3kg"], [12.5, None, 3]),
        (["45%", "7.5 %"], [45, 7.5]),
        (["(12.5)", "−3", "4.5-", "+2"], [-12.5, -3, -4.5, 2]),
        (["1e-3", "2E+2", ".5", "5."], [0.001, 200, 0.5, 5]),
        (["1,5E-3", "2,5"], [0.0015, 2.5]),
        (["１２.５", "3"], [12.5, 3]),
        (["1.5", "2,5", "3.5"], [1.5, 2.5, 3.5]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["inf", "-Infinity", "1"], [np.inf, -np.inf, 1]),
        (["1", "?", "NA", "-", "n/a", "None", "#DIV/0!", " ", "2"], [1, *[None] * 7, 2]),
    ],
)
def test_numbers_are_read_however_they_are_written(written, meant):
    assert column(written) == meant


@pytest.mark.parametrize(
    "labels",
    [
        ["007", "012", "120"],
        ["None", "Mild", "Severe"],
        ["DE", "NA", "FR"],
        ["NA", "EU", "APAC"],
        ["+", "-", "+"],
        ["$5", "€5", "$7"],
        ["1.5 kg", "900 g", "2.5 kg"],
        ["36 months", "60 months", "36 months"],
        ["0", "1", "2", "0", "1", "0", "2", "1", "0", "1", "0", "3+"],
        ["1.2.3", "1.2.4", "2.0.1"],
        ["10-20", "20-30", "10-20"],
    ],
)
def test_labels_survive(labels):
    assert column(labels) == labels


@pytest.mark.parametrize("labels", [["male", "female"], ["M", "F"], ["YES", "NO"]])
def test_na_among_ordinary_labels_is_missing(labels):
    assert column([*labels, "NA", "?"]) == [*labels, None, None]


def test_spellings_of_a_label_become_the_commonest_and_are_noted():
    written = ["Zoë", "zoë", "Zoë", " ZOË ", unicodedata.normalize("NFD", "Zoë"), "Zoë.", "Al"]
    assert column(written) == [*["Zoë"] * 6, "Al"]
    assert "read 'zoë' as 'Zoë'" in read(written).notes[-1]


def test_stray_words_among_numbers_are_missing_and_are_named():
    written = [*range(30), "ten", 31]
    assert column(written) == [*range(30), None, 31]
    assert "'ten' on line 32" in read(written).notes[-1]


def test_other_columns_settle_an_ambiguous_number():
    assert read_table(b"a;b\n1.200;2,5\n3.400;1,5\n").frame["a"].tolist() == [1200, 3400]
    assert read_table(b"a;b\n1,200;2.5\n3,400;1.5\n").frame["a"].tolist() == [1200, 3400]
    assert read_table(b"a;b\n1,200;2,5\n3,400;1,5\n").frame["a"].tolist() == [1.2, 3.4]


@pytest.mark.parametrize(
    ("written", "meant"), [(["1,234", "2,500"], [1.234, 2.5]), (["1.200", "950"], [1200, 950])]
)
def test_an_ambiguous_number_is_named_with_the_way_to_settle_it(written, meant):
    table = read(written, separator=";")
    assert table.frame["x"].tolist() == meant
    assert any(written[0] in note and "set the decimal mark" in note for note in table.notes)


def test_long_whole_numbers_keep_every_digit():
    assert column([2**62 + 1, 2**62 + 3]) == [2**62 + 1, 2**62 + 3]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (["hayır", "HAYIR", "hayır", "evet"], ["hayır", "hayır", "hayır", "evet"]),
        (["İzmir", "İZMİR", "izmir", "İzmir", "Van"], [*["İzmir"] * 4, "Van"]),
        (["kır", "kir", "KIR", "kır", "su"], ["kır", "kir", "kır", "kır", "su"]),
        (["VISIT", "visit", "visit", "call"], ["visit", "visit", "visit", "call"]),
    ],
)
def test_case_is_merged_in_turkish_as_in_english(written, meant):
    assert column(written) == meant


@pytest.mark.parametrize("rare", [["unknown"], ["failed"], ["-"] * 30, ["other", "unknown"]])
@pytest.mark.parametrize("labels", [["AA", "Aa", "aa"], ["RrYy", "RRYY", "rryy"], ["B/B", "B/b"]])
def test_genotypes_stay_apart_beside_other_labels(labels, rare):
    assert column(labels * 20 + rare) == labels * 20 + rare


@pytest.mark.parametrize(
    ("usual", "odd", "rare"), [("no", "No", "yes"), ("UK", "uk", "France"), ("Y", "y", "-")]
)
def test_a_common_labels_spellings_merge_beside_a_rare_one(usual, odd, rare):
    assert column([usual] * 30 + [odd] * 20 + [rare]) == [usual] * 50 + [rare]


def test_one_row_in_capitals_is_no_second_label_of_a_constant_column():
    assert column(["Adelie"] * 30 + ["ADELIE"]) == ["Adelie"] * 31


@pytest.mark.parametrize(
    "codes",
    [
        [*range(1, 23), "X", "Y"] * 20,
        [*range(1, 23)] * 20 + ["X"],
        [*range(1, 20)] * 20 + ["X", "Y", "MT"],
        [*range(400, 500), "250.83", "V57"],
        [*range(400, 500), "V57", "V45.81", "E909"],
        [*range(85000, 85100), "85123A"],
    ],
    ids=range(6),
)
def test_numbers_beside_lettered_codes_are_codes(codes):
    assert column(codes) == list(map(str, codes))
    assert "holds codes" in read(codes).notes[-1]


def test_a_columns_name_can_say_that_its_letters_are_codes():
    rows = "".join(f"{code},a\n" for code in [*range(1, 40, 2)] * 9 + ["X"])
    assert read_table(f"chrom,y\n{rows}".encode()).frame["chrom"].iloc[-1] == "X"
    assert np.isnan(read_table(f"count,y\n{rows}".encode()).frame["count"].iloc[-1])


@pytest.mark.parametrize(
    "cells",
    [[*range(18, 80), word] for word in ("X", "O5", "5K", "25C", "12a", "MM")]
    + [[*(n + 0.5 for n in range(50)), "E12"]],
    ids=range(7),
)
def test_a_word_among_measurements_makes_no_codes(cells):
    assert column(cells) == [*cells[:-1], None]
