import io

import pandas as pd
from playwright.sync_api import expect

from tests.browser.driving import download, lead, press, settle, show, upload, visit
from tests.predict.test_ranked_files import customers

MAIN = '[data-testid="stMain"]'


def test_the_top_rows_download_in_rank_order_with_their_reasons(page, url):
    (X, y), (new, _) = customers(300, 0), customers(40, 1)
    visit(page, f"{url}/predict")
    upload(page, "customers.csv", X.assign(churn=y).to_csv(index=False))
    show(page, "A file of rows")
    upload(page, "new.csv", new.to_csv(index=False), MAIN)
    top = pd.read_csv(io.BytesIO(download(page, "Download the top 20")))
    whole = pd.read_csv(io.BytesIO(download(page, "Download predictions")))
    assert top["share left"].tolist() == whole["share left"].nlargest(20).tolist()
    assert top["calls"].tolist() == new["calls"][top["row"] - 1].tolist()
    assert "calls is high" in top["counts most"][0]


def test_a_struck_comparable_outlasts_a_reload_and_can_be_put_back(page, url):
    visit(page, f"{url}/predict?v=2&data=diabetes")
    own = lead(page).inner_text()
    first, second = page.get_by_role("button", name="Strike out").all()[:2]
    expect(second).to_have_css("opacity", "0")
    second.focus()
    expect(second).to_have_css("opacity", "1")
    first.dblclick()
    expect(lead(page)).to_contain_text("With 1 comparable struck out")
    settle(page)
    page.reload()
    press(page, "Put back")
    expect(lead(page)).to_have_text(own)


def test_the_window_redraws_as_it_is_dragged_and_is_set_when_let_go(page, url):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    visit(page, f"{url}/predict?v=2&data=cbf&rows=40&metric=dtw")
    dial, matches = page.locator(".warping input"), page.locator(".warping .matches")
    box, before = dial.bounding_box(), matches.get_attribute("d")
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    sent.clear()
    page.mouse.down()
    page.mouse.move(box["x"], box["y"] + box["height"] / 2, steps=5)
    expect(page.locator(".warping .window")).to_contain_text("0%: no shift")
    assert matches.get_attribute("d") != before and not sent
    page.mouse.up()
    page.wait_for_url("**window=0*")
