import json

from playwright.sync_api import expect

from tests.app.tables import AWKWARD
from tests.browser.driving import choose, download, lead, press, settle, upload, visit
from tests.browser.test_explore import click_picture, open_explore, picture

MAIN, DIALOG = '[data-testid="stMain"]', '[role="dialog"]'
TABLE = AWKWARD["gaps, regression"].add_prefix("secret ").to_csv(index=False)


def test_a_link_shows_the_same_picture_in_another_browser(new_page, url):
    page, other = new_page(), new_page()
    open_explore(page, f"{url}/?k=9&seed=4")
    choose(page, "Data", "Moons")
    choose(page, "Metric", "Chebyshev")
    click_picture(page, 200, 150)
    page.get_by_label("What a click does").select_option("add")
    click_picture(page, 210, 160)
    open_explore(other, page.url)
    other.get_by_label("What a click does").select_option("add")
    assert "edits=" in other.url
    assert picture(other) == picture(page)
    assert other.locator(".tally").inner_text() == page.locator(".tally").inner_text()


def test_a_bad_value_in_a_link_gets_a_notice_and_the_rest_hold(page, url):
    visit(page, f"{url}/choose-k?data=iris&k=many&algorithm=lsh&metric=manhattan")
    expect(page.get_by_role("alert")).to_contain_text("“many” is not a valid k")
    assert page.url.endswith("?v=3&data=iris&metric=manhattan")


def test_a_link_to_an_upload_holds_no_data_and_asks_for_the_same_file(new_page, url):
    page, other = new_page(), new_page()
    visit(page, f"{url}/choose-k")
    upload(page, "secret.csv", TABLE)
    choose(page, "Validation", "Folds by group")
    choose(page, "Keep rows together", "secret c")
    assert "secret" not in page.url

    visit(other, page.url)
    upload(other, "secret.csv", TABLE.replace("1", "2", 1), within=MAIN)
    expect(other.get_by_role("alert")).to_contain_text("is not the file")
    upload(other, "renamed.csv", TABLE, within=MAIN)
    assert lead(other).inner_text() == lead(page).inner_text()
    assert other.url == page.url


def test_saved_settings_load_for_another_visitor(new_page, url):
    page, other = new_page(), new_page()
    visit(page, f"{url}/choose-k?data=wine&scaling=robust&validation=loo")
    press(page, "Share")
    saved = download(page, "Save settings")
    assert json.loads(saved)["version"] == 3
    visit(other, f"{url}/choose-k")
    press(other, "Share")
    upload(other, "settings.json", saved, within=DIALOG)
    assert other.url == page.url
    expect(other.get_by_text("Validated by leave-one-out")).to_be_visible()


def test_the_report_opens_with_no_network_and_has_rows_only_when_asked(new_page, url, tmp_path):
    table = AWKWARD["gaps, regression"].add_prefix("secret ")
    table = table.rename(columns={"secret a": "</script><img src=x.png>"})
    table.loc[0, "secret b"] = 0.987654
    page = new_page()
    visit(page, f"{url}/choose-k")
    upload(page, "mine.csv", table.to_csv(index=False))
    choose(page, "Metric", "Manhattan")
    press(page, "Share")
    press(page, "Build the report, without rows")
    download(page, "Python script")
    settle(page)
    without = download(page, "Download the report")
    page.get_by_text("Include rows").click()
    expect(page.get_by_role("button", name="Download the report")).to_have_count(0)
    press(page, "Build the report, revealing rows")
    with_rows = download(page, "Download the report")
    assert (b"0.987654" in without, b"0.987654" in with_rows) == (False, True)

    (tmp_path / "report.html").write_bytes(with_rows)
    reader, faults = new_page(offline=True), []
    reader.on("pageerror", lambda error: faults.append(error))
    reader.goto((tmp_path / "report.html").as_uri())
    assert reader.evaluate("document.body.scrollHeight") < 1500
    for folded in reader.locator("summary").all():
        folded.click()
    charts = reader.locator("figure").count()
    expect(reader.locator("figure .svg-container")).to_have_count(charts)
    reader.wait_for_function(
        """[...document.querySelectorAll("figure")].every(
          (chart) => chart.querySelector(".main-svg")?.clientWidth === chart.clientWidth
        )"""
    )
    assert (charts >= 4, faults, reader.locator("img").count()) == (True, [], 0)
    expect(reader.get_by_text(lead(page).locator("strong").inner_text())).to_be_visible()
    expect(reader.get_by_role("row", name="Metric Manhattan")).to_be_visible()


def test_a_project_opens_in_another_browser_from_the_upload_box(new_page, url):
    page, other = new_page(), new_page()
    visit(page, f"{url}/evaluate")
    upload(page, "secret.csv", TABLE)
    visit(page, f"{url}/evaluate?{page.url.partition('?')[2]}&evaluate.part=runs")
    press(page, "Save the run in use")
    choose(page, "Metric", "Manhattan")
    press(page, "Share")
    expect(page.locator(DIALOG)).to_contain_text("It holds all 120 rows")
    project = download(page, "Save project")

    visit(other, page.url)
    upload(other, "cut.knn", project[:-40], within=MAIN)
    expect(other.get_by_role("alert")).to_contain_text("is damaged")
    upload(other, "renamed.zip", project, within=MAIN)
    assert other.url == page.url
    assert lead(other).inner_text() == lead(page).inner_text()
    expect(other.get_by_role("button", name="Go back")).to_be_visible()
