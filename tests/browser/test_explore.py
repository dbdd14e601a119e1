import pytest
from playwright.sync_api import expect

from tests.app.tables import AWKWARD, HOSTILE_LABEL
from tests.browser.driving import (
    choose,
    download,
    go_to,
    lead,
    press,
    serving,
    settle,
    show,
    upload,
    visit,
)

NETWORK_SWITCH = """
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (message) {
  if (window.held) window.held.push(() => send.call(this, message));
  else send.call(this, message);
};
"""


def open_explore(page, url):
    visit(page, url)
    expect(page.locator(".k-now")).not_to_be_empty()


def picture(page):
    return page.locator("canvas.picture").evaluate("canvas => canvas.toDataURL()")


def click_picture(page, x=250, y=200):
    page.locator("canvas.picture").click(position={"x": x, "y": y})
    settle(page)


def use_tool(page, tool):
    page.get_by_label("What a click does").select_option(tool)


@pytest.mark.parametrize(
    ("dial", "name", "committed"),
    [("k", "K", "k="), ("p", "Minkowski's p", "metric="), ("stretch", "Stretch x1", "weights=")],
)
def test_each_dial_redraws_with_the_network_off(page, url, dial, name, committed):
    # Chromium's offline mode leaves an open socket alone, so its messages are held back too.
    page.add_init_script(NETWORK_SWITCH)
    open_explore(page, f"{url}/?probe=[1.3,0.9]&explore.dial={dial}")
    box = page.get_by_role("slider", name=name, exact=True).bounding_box()
    page.context.set_offline(True)
    page.evaluate("window.held = []")

    shown = []
    page.mouse.move(box["x"] + 10, box["y"] + box["height"] / 2)
    page.mouse.down()
    for share in (0.02, 0.97, 0.3):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2, steps=3)
        words = [page.locator(each).inner_text() for each in (".sentence", ".verdict")]
        shown.append([picture(page), *words])
    assert [len(set(each)) for each in zip(*shown, strict=True)] == [3, 3, 3]

    page.context.set_offline(False)
    page.evaluate("() => { const sends = held; held = null; sends.forEach(send => send()); }")
    page.mouse.up()
    page.wait_for_url(f"**{committed}*")
    settle(page)
    assert picture(page) == shown[-1][0]
    press(page, "Undo")
    assert committed not in page.url


def test_dragging_k_redraws_with_no_trip_to_the_server_and_the_app_follows_on_release(page, url):
    sent = []
    page.on("websocket", lambda socket: socket.on("framesent", lambda frame: sent.append(frame)))
    open_explore(page, url)
    slider = page.get_by_role("slider", name="K", exact=True)
    expect(page.get_by_role("slider", name="K, the number")).to_have_count(0)
    box = slider.bounding_box()
    assert box["y"] + box["height"] < 720

    sent.clear()
    pictures = {picture(page)}
    page.mouse.move(box["x"] + 10, box["y"] + box["height"] / 2)
    page.mouse.down()
    for share in (0.2, 0.9, 0.5):
        page.mouse.move(box["x"] + share * box["width"], box["y"] + box["height"] / 2, steps=4)
        pictures.add(picture(page))
    assert (len(pictures), sent) == (4, [])

    page.mouse.up()
    k = int(page.locator(".k-now").inner_text().removeprefix("K = "))
    page.keyboard.press("ArrowRight")
    page.wait_for_url(f"**k={k + 1}")
    choose(page, "Metric", "Manhattan")
    go_to(page, "Evaluate")
    expect(page.get_by_text(f"at K={k + 1}.")).to_be_visible()
    expect(page.get_by_role("combobox", name="Metric")).to_have_value("Manhattan")


@pytest.mark.parametrize("size", [(1280, 720), (1920, 1080)])
def test_on_the_stage_it_fills_the_screen_and_the_arrows_need_no_click(page, url, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    open_explore(page, f"{url}/?present=true&probe=[1.3,0.9]&explore.dial=p")
    box, slider = (page.locator(each).bounding_box() for each in ("canvas.picture", ".slider"))
    assert box["height"] > 0.7 * size[1]
    assert 0.9 * size[1] < slider["y"] + slider["height"] <= size[1]
    page.keyboard.press("ArrowRight")
    page.wait_for_url("**p=2.5*")


def test_play_runs_to_the_collapse(page, url):
    open_explore(page, f"{url}/?k=100")
    page.get_by_role("button", name="Play").click()
    page.wait_for_url("**k=280")


def test_a_probe_shows_a_tally_that_follows_k_and_edits_can_be_undone(page, url):
    open_explore(page, f"{url}/?k=1")
    click_picture(page, 410, 250)
    expect(page.locator(".verdict")).to_contain_text("here gets 'C'")
    expect(page.locator(".bars")).to_contain_text("1 vote, 100%")
    before = picture(page)

    use_tool(page, "add")
    click_picture(page, 410, 250)
    expect(page.locator(".verdict")).to_contain_text("here gets 'A'")
    use_tool(page, "relabel")
    click_picture(page, 410, 250)
    expect(page.locator(".verdict")).to_contain_text("here gets 'B'")
    for key in ["ArrowRight"] * 4:
        page.keyboard.press(key)
    expect(page.locator(".bars")).to_contain_text("C4 votes, 80%")
    for key in ["ArrowLeft"] * 4:
        page.keyboard.press(key)
    use_tool(page, "remove")
    click_picture(page, 410, 250)
    expect(page.locator(".verdict")).to_contain_text("here gets 'C'")
    # Wherever the keys rested, that K is a step too.
    undone = []
    while "edits" in page.url and len(undone) < 11:
        press(page, "Undo")
        undone.append(page.url.count("action"))
    assert list(dict.fromkeys(undone)) == [2, 1, 0]
    assert picture(page) == before


def test_the_map_follows_k_and_a_click(page, url):
    visit(page, f"{url}/?data=wine&k=1&picture=map")
    expect(page.locator(".sentence")).to_contain_text("expect")
    page.locator("canvas.picture").press("Enter")
    for key in ["ArrowRight"] * 6:
        page.keyboard.press(key)
    page.wait_for_url("**k=7&picture=map&explore.row=*")
    expect(page.locator(".neighbours .voter")).to_have_count(7)
    settle(page)
    expect(page.locator(".verdict")).to_contain_text("Neighbour 7 is")
    press(page, "Clear")
    assert "explore.row" not in page.url

    before = picture(page)
    page.get_by_role("slider", name="K", exact=True).press("End")
    assert picture(page) != before
    show(page, "Two axes")
    expect(page.locator(".sentence")).to_contain_text("two axes alone gets")


@pytest.mark.parametrize("width", [1280, 820])
def test_k_stays_in_view_under_notices(page, url, width):
    page.set_viewport_size({"width": width, "height": 720})
    open_explore(page, f"{url}/?data=wine&feature_weights={{%22ash%22:2}}&a=1&b=1&c=1")
    expect(page.get_by_role("alert")).to_be_visible()
    box = page.get_by_role("slider", name="K", exact=True).bounding_box()
    assert box["y"] + box["height"] < 720


def test_choose_k_as_a_new_servers_first_request_takes_an_upload_to_its_best_k(page):
    with serving() as (url, _):
        visit(page, f"{url}/choose-k")
        expect(lead(page)).to_contain_text("is best")
        upload(page, "people.csv", AWKWARD["gaps, regression"].to_csv(index=False))
        expect(lead(page)).to_contain_text("RMSE")
        page.get_by_role("slider", name="K follows the best").press("End")
        settle(page)
        best = lead(page).inner_text().split()[0]
        press(page, f"Use {best}")
        assert f"&k={best.removeprefix('K=')}" in page.url
        assert download(page, "Curve as CSV").decode("utf-8-sig").startswith("k,mean_rmse")

        upload(page, "empty.csv", "\n")
        expect(page.get_by_role("alert")).to_contain_text("empty")
        expect(lead(page)).to_contain_text(f"{best} is best")


def test_users_text_stays_text(page, url):
    open_explore(page, url)
    table = AWKWARD["hostile names"]
    uneven = table.drop(table.index[table["class"] == HOSTILE_LABEL][15:])
    upload(page, "![x](x.png).csv", uneven.to_csv(index=False))
    expect(page.locator(".legend")).to_contain_text("<a href=")
    for title in (
        "Choose K",
        "Data",
        "Metrics",
        "Tune",
        "Evaluate",
        "Predict",
        "Bias and variance",
        "Dimensions",
    ):
        go_to(page, title)
        assert not page.locator('a[href*=":9/"], svg a, img[src*="x.png"]').count()
        if title == "Evaluate":
            page.get_by_role("radio", name="Mistakes").click()
            said = page.get_by_text("Most often,").inner_text()
            assert HOSTILE_LABEL[:20] in said.replace("\u2060", "")
