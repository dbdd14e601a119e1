import subprocess
import sys

import pytest

from tests.browser.driving import ROOT


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks safely.")
def test_a_kill_at_100_random_moments_loses_no_acknowledged_change_and_damages_nothing(tmp_path):
    command = [sys.executable, "-m", "tests.session.killing", tmp_path, "100"]
    said = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, check=True).stdout
    kills, while_a_file_was_written = map(int, said.split())
    assert kills == 100 and while_a_file_was_written > 0
