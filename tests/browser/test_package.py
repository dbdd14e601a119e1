"""The wheel, installed away from the checkout."""

import subprocess
import sys

from playwright.sync_api import expect

from tests.browser.driving import ROOT, serving, visit


def test_the_installed_command_serves_the_app_from_any_folder(page, tmp_path):
    site, elsewhere = tmp_path / "site", tmp_path / "elsewhere"
    elsewhere.mkdir()
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-index"]
    subprocess.run([*pip, "--no-build-isolation", "--target", site, ROOT], check=True)
    command = [site / "bin" / "knn-explorer"]
    with serving(command=command, cwd=elsewhere, env={"PYTHONPATH": str(site)}) as (url, _):
        visit(page, f"{url}/?data=penguins")
        expect(page.locator(".sentence")).to_contain_text("balanced accuracy")
        # The packaged configuration hides this button, and turns usage statistics off.
        expect(page.get_by_role("button", name="Deploy")).to_have_count(0)
    assert list((site / "knncore").rglob("*.nbi")), "the installed engine was not the one that ran"
