import io

import pandas as pd
from playwright.sync_api import expect

from tests.app.test_similar import songs
from tests.browser.driving import choose, download, go_to, lead, press, settle, show, upload, visit
from tests.companies import companies, with_typos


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
    show(page, "Map and odd rows")
    page.get_by_text("More odd rows").click()
    assert pd.read_csv(io.BytesIO(download(page, "outlier factor")))["title"][0] == "Señor Odd"
    show(page, "Matches")
    assert pd.read_csv(io.BytesIO(download(page, "The groups")))["Row"].tolist() == [3, 120]

    press(page, "Share")
    press(page, "Build the report")
    report = download(page, "Download the report").decode()
    assert "2 of the 120 rows are near-duplicates" in report
    assert "Song Number" not in report


def test_two_files_of_companies_with_typos_are_joined_at_the_proposed_cut(page, url):
    first = companies(5_000)
    second = pd.concat([with_typos(first[:4_000]), companies(1_000, seed=1)], ignore_index=True)
    second = second.assign(ref=[f"{n + 1:05}" for n in second.index]).sample(frac=1, random_state=0)
    visit(page, f"{url}/similar?similar.part=matches")
    upload(page, "ours.csv", first.to_csv(index=False))
    upload(page, "theirs.csv", second.to_csv(index=False), '[data-testid="stMain"]')
    expect(lead(page)).to_contain_text("of the file's 5,000 rows have a match")
    joined = pd.read_csv(io.BytesIO(download(page, "The joined table")), dtype=str)
    assert joined[second.columns].to_numpy().tolist() == second.to_numpy().tolist()
    matched = joined[joined["match"] == "yes"]
    own = matched["ref"].astype(int)
    is_true = (own == matched["matched row"].astype(int)) & (own <= 4_000)
    assert is_true.sum() >= 0.95 * 4_000 and (~is_true).mean() < 0.02
