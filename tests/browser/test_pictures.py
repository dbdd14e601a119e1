from playwright.sync_api import expect

from tests.browser.driving import SCREEN, choose, go_to, lead, press, settle, visit
from tests.handwriting import DIGITS


def draw(page, digit):
    """Small and off centre, with no wait between strokes."""
    box = page.get_by_role("img", name="Drawing pad").bounding_box()
    for stroke in DIGITS[digit]:
        first, *others = (1.2 * stroke + (box["x"] + 15, box["y"] + 25)).tolist()
        page.mouse.move(*first)
        page.mouse.down()
        for point in others:
            page.mouse.move(*point)
        page.mouse.up()
    settle(page)


def test_a_drawn_digit_is_read_by_its_neighbours(page, url):
    visit(page, f"{url}/predict")
    choose(page, "Data", "Digits")
    shown = page.get_by_role("img", name="What the model gets")
    first_row = shown.get_attribute("src")
    neighbours = page.locator(".st-key-neighbour-pictures img")
    for digit in (4, 3):
        draw(page, digit)
        expect(lead(page)).to_contain_text(f"Your row gets digit = {digit}")
        expect(neighbours).to_have_count(5)
        assert neighbours.first.get_attribute("alt").endswith(f": {digit}")
        assert shown.get_attribute("src") != first_row
        press(page, "Erase")
        expect(shown).to_have_attribute("src", first_row)
    for part in (page.get_by_role("img", name="Drawing pad"), neighbours.last):
        assert part.bounding_box()["y"] + part.bounding_box()["height"] <= SCREEN["height"]

    draw(page, 7)
    press(page, "Turn scaling off")
    expect(lead(page)).to_contain_text("digit = 7")
    press(page, "Reset")
    expect(page.get_by_text("Draw here")).to_be_visible()
    expect(lead(page)).to_contain_text("Row 1, left out")

    go_to(page, "Similar")
    draw(page, 6)
    expect(page.get_by_text("digit: 6")).to_have_count(5)
    expect(page.locator(".st-key-rows-neighbours img")).to_have_count(5)
