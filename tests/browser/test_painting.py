import re

from playwright.sync_api import expect

from tests.browser.driving import SCREEN, choose, press, settle, visit


def paint(page, tool, height):
    """One stroke across the canvas. Returns the number of points then on it."""
    page.get_by_role("button", name=tool).click()
    box = page.get_by_role("img", name="Canvas").bounding_box()
    page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + height * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.9 * box["width"], box["y"] + height * box["height"], steps=4)
    page.mouse.up()
    return counted(page)


def counted(page):
    return int(re.match(r"\d+", page.locator(".painting .status").inner_text())[0])


def test_a_painting_becomes_the_data_outlives_a_reload_and_can_be_painted_on(page, url):
    visit(page, f"{url}/data")
    choose(page, "Data", "Blank canvas…")
    use = page.get_by_role("button", name="Use these points")
    one_class = paint(page, "Class A", 0.3)
    expect(use).to_be_disabled()
    two_classes = paint(page, "Class B", 0.7)
    assert paint(page, "Eraser", 0.7) == one_class < two_classes
    page.get_by_role("dialog").get_by_role("button", name="Undo").click()
    assert use.bounding_box()["y"] + use.bounding_box()["height"] <= SCREEN["height"]

    page.keyboard.press("Escape")
    settle(page)
    choose(page, "Data", "Blank canvas…")
    assert counted(page) == two_classes
    use.click()
    expect(page).to_have_title(re.compile("Explore ·"))
    settle(page)

    visit(page, page.url.replace("/?", "/data?"))
    main = page.get_by_test_id("stMain")
    expect(main).to_contain_text(f"{two_classes} rows")
    press(page, "Paint more")
    assert counted(page) == two_classes
    three_classes = paint(page, "Class C", 0.5)
    use.click()
    expect(main).to_contain_text(f"{three_classes} rows")
