"""Make the pictures in the README and the docs: `python -m scripts.screenshots`."""

from PIL import Image
from playwright.sync_api import sync_playwright

from tests.browser import driving

FOLDER = driving.ROOT / "docs" / "images"
VIEWS = {
    "explore": "/?data=penguins&picture=alone&k=13&probe=[45.5,18.5]",
    "data": "/data?data=california",
    "california": "/?data=california&k=10",
    "choose-k": "/choose-k?data=california",
    "metrics": "/metrics?data=california",
    "stage": "/?tour=metric",
}


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with driving.serving() as (url, _), sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=driving.chromium_path(), args=driving.CHROMIUM_FLAGS
        )
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        for name, address in VIEWS.items():
            path = FOLDER / f"{name}.png"
            driving.visit(page, url + address)
            page.screenshot(path=path)
            Image.open(path).save(path, optimize=True)


if __name__ == "__main__":
    main()
