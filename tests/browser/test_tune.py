from playwright.sync_api import expect

from tests.browser.driving import go_to, lead, press, settle, visit
from tests.browser.holding import holding


def test_a_stopped_search_keeps_its_best_and_gives_it_a_held_out_score(page, tmp_path):
    with holding("knncore.studies.tuning.nested.tune_nested", tmp_path) as (url, _):
        visit(page, f"{url}/tune?data=california&validation=time&folds=3")
        expect(lead(page)).to_contain_text("Untuned, KNN gets RMSE")
        page.get_by_role("button", name="Tune").click()
        expect(page.get_by_text("Last step:")).to_be_visible()
        page.get_by_role("button", name="Stop and keep the best").click()
        expect(lead(page)).to_contain_text("Stopped early")
        settle(page)
        held_out = lead(page).inner_text().split("RMSE ")[1].split(" on rows")[0]

        press(page, "Use these settings")
        go_to(page, "Choose K")
        expect(page.get_by_text("were tuned on this data")).to_contain_text(held_out)
