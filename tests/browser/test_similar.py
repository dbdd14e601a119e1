import io

import pandas as pd
from playwright.sync_api import expect

from tests.app.test_similar import songs
from tests.browser.driving import choose, download, go_to, lead, press, settle, show, upload, visit


def test_a_row_is_found_by_part_of_its_name_with_no_target(page, url):
    visit(page, f"{url}/data")
    upload(page, "songs.csv", songs().to_csv(index=False))
    choose(page, "Target", "Nothing: find similar rows")
    go_to(page, "Similar")
    page.get_by_label("Find a row").press_sequentially("senor o")
    expect(lead(page)).to_contain_text("“Señor Odd”")
    settle(page)
    assert "senor" not in page.url.lower()
    page.reload()
    expect(lead(page)).to_contain_text("“Señor Odd”")

    press(page, "Find every row's 5 neighbours")
    neighbours = pd.read_csv(io.BytesIO(download(page, "Download every row's")))
    assert len(neighbours) == 5 * 120
    assert neighbours.query("Row == 3 and Rank == 1")["Neighbour row"].item() == 120
    show(page, "Odd rows")
    assert pd.read_csv(io.BytesIO(download(page, "outlier factor")))["title"][0] == "Señor Odd"
    show(page, "Near-duplicates")
    assert pd.read_csv(io.BytesIO(download(page, "The groups")))["Row"].tolist() == [3, 120]

    press(page, "Share")
    press(page, "Build the report")
    report = download(page, "Download the report").decode()
    assert "2 of the 120 rows are near-duplicates" in report
    assert "Song Number" not in report
