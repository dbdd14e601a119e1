"""`make run` in a new clone, whose environment borrows this one's libraries to save time."""

import os
import shutil
import subprocess
import sysconfig
import venv

import pytest

from knn_explorer.sharing.script import script
from tests.app.running import (
    run_page,
)
from tests.browser.driving import ROOT


@pytest.mark.skipif(not shutil.which("make"), reason="No make")
def test_the_downloaded_script_runs_from_any_folder_after_make_run(tmp_path):
    clone, downloads = tmp_path / "clone", tmp_path / "downloads"
    venv.create(clone / ".venv", symlinks=True)
    for path in ROOT.iterdir():
        if path.name not in (".venv", ".git"):
            (clone / path.name).symlink_to(path)
    [site] = clone.glob(".venv/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (clone / ".venv" / "installed-requirements").touch()
    # For pip, 0 turns build isolation off.
    offline = os.environ | {"PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PYTHONPATH": ""}
    subprocess.run(["make", "run", "FLAGS=--help"], cwd=clone, env=offline, check=True)

    downloads.mkdir()
    (downloads / "score.py").write_text(script(run_page("choose-k").session_state.session.work))
    command = [clone / ".venv" / "bin" / "python", "score.py"]
    assert b"on new rows" in subprocess.check_output(command, cwd=downloads, env=offline)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="Not a clone")
def test_a_windows_clone_keeps_the_shell_scripts_line_ends(tmp_path):
    scripts = ["deploy/start", "deploy/start-proxy", "deploy/healthy", "deploy/cpu-level"]
    checkout = ["git", "-c", "core.autocrlf=true", "checkout-index", f"--prefix={tmp_path}/"]
    subprocess.run([*checkout, *scripts], cwd=ROOT, check=True)
    assert not [name for name in scripts if b"\r" in (tmp_path / name).read_bytes()]
