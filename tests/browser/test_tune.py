import io
import re

import pandas as pd
from playwright.sync_api import expect

from tests.browser.driving import download, go_to, lead, press, settle, upload, visit
from tests.browser.holding import holding
from tests.studies.tuning.tables import noisy_toy

MAIN = '[data-testid="stMain"]'
SEARCH = "knncore.studies.tuning.nested.tune_nested"
X, Y = noisy_toy(columns=6)
TABLE = X.assign(label=Y).sample(frac=1, random_state=0)


def summary(page):
    return page.locator(".st-key-score")


def promised(page):
    return float(re.search(r"Expect accuracy ([\d.]+)%", summary(page).inner_text())[1]) / 100


def test_three_clicks_lead_from_an_upload_to_the_tuned_models_predictions(page, url):
    known, new = TABLE[:250], TABLE[250:]
    visit(page, url)
    upload(page, "known.csv", known.to_csv(index=False), come_back=False)
    untuned = promised(page)
    press(page, "Find the best model")
    expect(summary(page)).to_contain_text("gradient boosting")
    assert promised(page) > untuned + 0.05
    press(page, "Predict new rows")
    rows = new.drop(columns="label").to_csv(index=False)
    upload(page, "new.csv", rows, MAIN)
    predicted = pd.read_csv(io.BytesIO(download(page, "Download predictions")))["predicted label"]
    assert (predicted.to_numpy() == new["label"].to_numpy()).mean() > untuned + 0.05


def test_a_search_outlives_a_reload_and_once_stopped_offers_its_best(page, tmp_path):
    with holding(SEARCH, tmp_path) as (url, _):
        visit(page, f"{url}/data?data=diabetes&k=1&folds=3")
        page.get_by_role("button", name="Find the best model").click()
        expect(page.get_by_text("Last step:")).to_be_visible()
        page.goto(f"{page.url}&data.part=columns")
        expect(page.get_by_role("combobox", name="Kind of age")).to_be_visible()
        expect(stop := page.get_by_role("button", name="Stop")).to_be_visible()
        page.goto(page.url.replace("&data.part=columns", ""))
        expect(page.get_by_text("Last step:")).to_be_visible()
        stop.click()
        expect(summary(page)).to_contain_text("The stopped search would take it")
        settle(page)
        press(page, "Use the best so far")
        said = summary(page).locator("strong").first.inner_text()
        go_to(page, "Tune")
        expect(lead(page)).to_contain_text(said)
