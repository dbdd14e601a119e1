from playwright.sync_api import expect

from tests.browser.driving import go_to, lead, open_settings, press, show, upload, visit

THINGS = ("parcel", "letter", "order", "package", "box", "gift", "card", "book", "phone", "coat")
FORMS = {
    "late": "my {} has still not arrived after {} days of waiting",
    "broken": "the {} came cracked and in {} pieces when I opened it",
}


def test_a_typed_text_shows_the_words_that_it_shares_and_meaning_says_what_it_needs(page, url):
    lines = [
        f"{form.format(thing, count)},{label}"
        for label, form in FORMS.items()
        for thing in THINGS
        for count in ("two", "five", "ten")
    ]
    visit(page, f"{url}/data")
    upload(page, "tickets.csv", "\n".join(["message,label", *lines]))
    go_to(page, "Predict")
    page.get_by_role("textbox", name="message").fill("it is cracked <b>all</b> over")
    page.keyboard.press("ControlOrMeta+Enter")
    expect(lead(page)).to_contain_text("label = broken")
    expect(page.locator("mark", has_text="cracked").first).to_be_in_viewport()
    expect(page.locator("mark", has_text="pieces")).to_have_count(0)

    # The tests' server is set to a model that it doesn't have.
    open_settings(page)
    show(page, "Meaning")
    expect(page.get_by_text("Texts are still compared by words")).to_be_visible()
    press(page, "Keep to words")
    expect(page.get_by_text("Texts are still compared by words")).to_have_count(0)
