import io
import re

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.app.tables import AWKWARD, HOSTILE_LABEL, HOSTILE_NAME
from tests.browser.driving import download, go_to, lead, press, settle, upload, visit

MAIN = '[data-testid="stMain"]'


def show_tabs(page, title):
    page.get_by_role("radio", name=title, exact=True).click()
    settle(page)


def downloaded(page, name, **dialect):
    content = io.BytesIO(download(page, name))
    return pd.read_csv(content, dtype=str, keep_default_na=False, **dialect)


def messy_file():
    """A title, semicolons, decimal commas, Windows-1252, row numbers and -999 for missing."""
    random = np.random.default_rng(0)
    side = np.arange(120) // 60
    table = pd.DataFrame(
        {
            "Nr": np.arange(1, 121),
            "Größe": np.where(np.arange(120) % 10, random.normal(10 + 3 * side).round(2), -999),
            "Wärme": random.normal(-5 + 2 * side).round(2),
            "Klasse": np.array(["klein", "groß"])[side],
        }
    )
    text = table.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    return f"Messung 2024\r\n\r\n{text};;;\r\n".encode("cp1252")


def test_a_messy_upload_goes_through_to_downloaded_predictions(page, url):
    visit(page, f"{url}/data")
    upload(page, "messung.csv", messy_file())
    expect(lead(page)).to_contain_text("120 rows and 2 features to predict 'Klasse'")
    expect(page.get_by_text("Left out 'Nr'")).to_be_attached()
    expect(page.get_by_text("Read -999 as missing")).to_be_visible()
    expect(page.get_by_text(re.compile(r"\d health checks found nothing"))).to_be_visible()

    go_to(page, "Predict")
    show_tabs(page, "A file of rows")
    rows = "id;WÄRME;größe\n007;-5,10;9,5\n=1+1;-3;13,5\n009;-2,5;-999\n010;-6;kaputt\n"
    upload(page, "neu.csv", rows, MAIN)
    table = downloaded(page, "Download predictions", sep=";")
    assert table["id"].tolist() == ["007", "'=1+1", "009", "010"]
    assert table["WÄRME"].tolist() == ["-5,10", "-3", "-2,5", "-6"]
    assert table["predicted Klasse"].tolist() == ["klein", "groß", "groß", "klein"]
    assert table["flags"].tolist() == [
        "",
        "",
        "rests on a missing value in 'Größe'",
        "no number could be read in 'Größe'",
    ]


def test_an_upload_lands_on_its_summary(page, url):
    visit(page, f"{url}/data?v=2&data.part=columns")
    go_to(page, "Choose K")
    upload(page, "messung.csv", messy_file(), come_back=False)
    expect(page).to_have_title(re.compile("^Data"))
    expect(page.locator(".st-key-score")).to_contain_text("where the baseline gets")
    assert not page.locator(f'{MAIN} input[type="file"]').count()


def test_hostile_names_and_labels_stay_text_in_pages_charts_and_downloads(new_page, url):
    page, fetched = new_page(), []
    page.on("request", lambda request: fetched.append(request.url))
    table = AWKWARD["hostile names"].copy()
    table.loc[::10, HOSTILE_NAME] = -999

    def shows_as_text(text):
        expect(page.locator(MAIN).get_by_text(text).first).to_be_attached()
        assert not page.locator(f'{MAIN} :is(img, b, .katex, a[href*=":9/"], svg a)').count()

    visit(page, f"{url}/data")
    upload(page, "<b>x.csv", table.to_csv(index=False))
    shows_as_text("x.png) <b>")
    shows_as_text("Read -999 as missing")
    shows_as_text("<a href=")
    show_tabs(page, "Columns")
    shows_as_text("x.png) <b>")
    shows_as_text("<a href=")

    go_to(page, "Predict")
    shows_as_text("<a href=")
    assert "=A1" not in downloaded(page, "Neighbours as CSV")["class"].tolist()
    show_tabs(page, "Add rows")
    press(page, re.compile("^Add row$"))
    shows_as_text("<a href=")
    show_tabs(page, "A file of rows")
    shows_as_text("x.png) <b>")
    upload(page, "![x](x.png).csv", table.to_csv(index=False), MAIN)
    shows_as_text("![x](x.png).csv")
    predictions = downloaded(page, "Download predictions")
    assert set(predictions["predicted class"]) == {"'=A1", HOSTILE_LABEL}
    assert predictions["b"].astype(float).tolist() == table["b"].tolist()
    assert not [address for address in fetched if "x.png" in address]
