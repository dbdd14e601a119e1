"""Count the controls in view on each page, and the tabs: `python -m scripts.count_controls`.

It opens every tab on California at 1280x720, as a page and then on the stage. A control is anything
that can be pressed, dragged or typed in, and of which some part is on the screen, inside a
component too. The menu is left out, and so is what shows only under the pointer. A row of buttons
of which one is chosen counts once, as tabs do, and so do a slider with two handles and a table.
"""

import argparse
from statistics import median

from playwright.sync_api import Page, sync_playwright

from app import UNDERSTANDING, WORKING
from tests.browser import driving

MOST_ON_THE_MEDIAN_PAGE, MOST_ON_THE_STAGE, MOST_TABS = 14, 7, 28

_CONTROLS = """() => {
  const CONTROL = `button, a[href], input, select, textarea, summary, [role=button], [role=slider],
    [role=radio], [role=combobox], [data-testid=stDataFrame], .slider-group, .updatemenu-button`;
  const ONE = `[data-testid=stButtonGroup], [data-testid=stSlider], [data-testid=stSelectbox],
    [data-testid=stMultiSelect], [data-testid=stNumberInput], [data-testid=stCheckbox],
    [data-testid=stRadio], [data-testid=stFileUploader], [data-testid=stDataFrame],
    [role=radiogroup], [role=group]:has([aria-pressed])`;
  const MENU = "[data-testid=stHeader], [data-testid=stSidebarHeader], [data-testid=stToast]";
  const within = (root) => [...root.querySelectorAll("*")].flatMap(
    (each) => each.shadowRoot ? within(each.shadowRoot) : [each]);
  const parent = (each) => each.parentElement ?? each.getRootNode().host;
  const isInView = (each) => {
    if (!each.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return false;
    let { top, bottom, width } = each.getBoundingClientRect();
    for (let box = parent(each); box; box = parent(box)) {
      if (getComputedStyle(box).overflowY === "visible" || !box.clientHeight) continue;
      top = Math.max(top, box.getBoundingClientRect().top);
      bottom = Math.min(bottom, box.getBoundingClientRect().bottom);
    }
    return width > 4 && Math.min(bottom, innerHeight) - Math.max(top, 0) > 4;
  };
  const isHelp = (each) => each.closest("[data-testid=stTooltipIcon]") && each.closest("label");
  const whole = (each) => {
    const outer = !isHelp(each) && each.parentElement?.closest(ONE);
    return outer ? whole(outer) : each;
  };
  const found = within(document).filter((each) => each.matches(CONTROL) && !each.closest(MENU));
  return [...new Set(found.map(whole))].filter(isInView).map((each) =>
    (each.ariaLabel || each.innerText || each.dataset.testid || each.getAttribute("class") || "")
      .trim().replaceAll("\\n", " ").slice(0, 40));
}"""


def controls_in_view(page: Page) -> list[str]:
    """Each one's label, as far as it has one."""
    page.mouse.move(0, 0)
    return page.evaluate(_CONTROLS)


def _tabs(page: Page) -> list[str]:
    return page.locator(".st-key-tabs").get_by_role("radio").all_inner_texts()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", help="a server that is already running")
    parser.add_argument("--names", action="store_true", help="list the controls too")
    options = parser.parse_args()
    if options.url:
        count(options.url, options.names)
    else:
        with driving.serving() as (url, _):
            count(url, options.names)


def count(url: str, lists_names: bool) -> None:
    first, every, staged, tabs = [], [], [], 0
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=driving.chromium_path(), args=driving.CHROMIUM_FLAGS
        )
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        print(f"{'':44} page  stage")
        for address, title in (WORKING | UNDERSTANDING).items():
            path = "" if address == "explore" else address
            # Some tabs are only for classes, or for a table with missing values.
            driving.visit(page, f"{url}/{path}?data=penguins")
            of_classes = _tabs(page)
            driving.visit(page, f"{url}/{path}?data=california")
            parts = _tabs(page)
            tabs += len({*parts, *of_classes})
            for at, part in enumerate(parts or [""]):
                if at:
                    driving.show(page, part)
                on_page = controls_in_view(page)
                driving.press(page, "Present")
                on_stage = controls_in_view(page)
                driving.press(page, "Leave")
                print(f"{title:18}{part:26}{len(on_page):5}{len(on_stage):7}", flush=True)
                if lists_names:
                    print(f"    page: {on_page}\n    stage: {on_stage}")
                every.append(len(on_page))
                staged.append(len(on_stage))
                if not at:
                    first.append(len(on_page))
    print(f"Median page, as it opens: {median(first):g} (target {MOST_ON_THE_MEDIAN_PAGE})")
    print(f"Median over every tab: {median(every):g}")
    print(f"Most on the stage: {max(staged)} (target {MOST_ON_THE_STAGE})")
    print(f"Tabs: {tabs} (target {MOST_TABS})")


if __name__ == "__main__":
    main()
