"""One server, several people."""

import http.client
import sys

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.app.tables import AWKWARD
from tests.browser.driving import choose, job_card, lead, press, serving, settle, upload, visit

TABLE = AWKWARD["20 rows"].to_csv(index=False)


def table_of(rows):
    numbers = np.random.default_rng(rows).random((rows, 3)).round(6)
    return pd.DataFrame(numbers, columns=["a", "b", "target"]).to_csv(index=False)


@pytest.fixture(scope="module")
def team_url(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("team")
    (folder / "Q1 sales.csv").write_text(TABLE)
    (folder.parent / "secret.csv").write_text(table_of(77))
    options = {
        "KNN_DATA_DIR": str(folder),
        "KNN_STORE_MB": "1",
        "KNN_ALLOWED_HOSTS": "knn.example.com",
    }
    with serving("--server.baseUrlPath=tools/knn", env=options, path="/tools/knn") as (url, _):
        yield url


def test_a_link_to_a_team_table_works_for_a_colleague_under_a_sub_path(new_page, team_url):
    page, colleague = new_page(), new_page()
    visit(page, f"{team_url}/choose-k")
    page.get_by_role("combobox", name="Data").fill("Q1")
    page.get_by_role("option", name="Q1 sales.csv (team)").click()
    expect(page.get_by_text("on 20 rows")).to_be_visible()
    visit(colleague, page.url)
    assert lead(colleague).inner_text() == lead(page).inner_text()

    visit(colleague, f"{team_url}/choose-k?data=team:../secret.csv")
    expect(colleague.get_by_role("alert")).to_contain_text("has no table")
    expect(colleague.get_by_text("on 400 rows")).to_be_visible()


def test_a_full_store_refuses_politely_until_someone_makes_room(new_page, team_url):
    first, second = new_page(), new_page()
    for page in (first, second):
        visit(page, f"{team_url}/choose-k")
    upload(first, "first.csv", table_of(20_000))
    expect(first.get_by_text("on 20,000 rows")).to_be_visible()
    upload(second, "second.csv", table_of(19_900))
    expect(second.get_by_role("alert")).to_contain_text("store is full")
    assert "first.csv" not in second.content()

    choose(first, "Data", "My projects…")
    for button in ("Remove", "Yes, remove"):
        press(first, button)
    upload(second, "second.csv", table_of(19_900))
    expect(second.get_by_text("on 19,900 rows")).to_be_visible()


@pytest.mark.parametrize("route", ["/", "/choose-k", "/_stcore/health", "/_stcore/stream"])
@pytest.mark.parametrize("host", ["knn.example.com", "other.example.com"])
def test_an_unknown_host_header_is_refused(team_url, route, host):
    connection = http.client.HTTPConnection(team_url.split("/")[2], timeout=30)
    connection.request("GET", f"/tools/knn{route}", headers={"Host": host})
    assert (connection.getresponse().status == 400) == (host == "other.example.com")


# The limit holds only while a file exists, since one slow page may take longer than it.
WITH_GATED_LIMIT = """
import os
from knn_explorer import launcher
from knn_explorer.session import session

idle_owners, gate = session.idle_owners, os.environ["GATE"]
session.idle_owners = lambda *given: idle_owners(*given) if os.path.exists(gate) else []
launcher.main()
"""


def test_an_idle_visitor_is_told_and_gets_their_view_back_with_the_file(page, tmp_path):
    env = {"KNN_IDLE_MINUTES": "0.1", "GATE": str(gate := tmp_path / "gate")}
    with serving(command=[sys.executable, "-c", WITH_GATED_LIMIT], env=env) as (url, _):
        visit(page, f"{url}/choose-k")
        upload(page, "mine.csv", TABLE)
        page.get_by_text("Odd K only").click()
        settle(page)
        gate.touch()
        expect(page.get_by_role("alert")).to_contain_text("idle minutes")
        gate.unlink()
        upload(page, "mine.csv", TABLE, within='[data-testid="stMain"]')
        expect(page.get_by_text("on 20 rows")).to_be_visible()
        assert "odd_k=true" in page.url


def test_a_long_job_holds_up_nobody_outlives_a_reload_and_stops_when_asked(new_page, url):
    # Minutes of work.
    slow = "choose-k?data=california&metric=minkowski&p=0.75&algorithm=naive&validation=repeated"
    first, light = new_page(), new_page()
    first.goto(f"{url}/{slow}")
    stop = first.locator('[class*="st-key-stop-job"] button')
    expect(job_card(first, "Scoring each K")).to_be_visible()
    visit(light, f"{url}/choose-k")
    choose(light, "Data", "Iris")
    expect(light.get_by_text("on 150 rows")).to_be_visible()

    first.reload()
    stop.click()
    expect(first.get_by_text("Scoring each K was stopped")).to_be_visible()
    visit(first, first.url)
    first.get_by_role("button", name="Start again").click()
    expect(job_card(first, "Scoring each K…")).to_be_visible()
    stop.click()
    expect(first.get_by_text("Scoring each K was stopped")).to_be_visible()
