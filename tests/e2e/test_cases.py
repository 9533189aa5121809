"""The cases from public reports in ../shared/cases. Each is a script that builds its input and judges the answer."""

import os
import subprocess

import pytest

from support.programs import BIN, SHARED, find_program

CASES = sorted(path for path in SHARED.glob("cases/*") if path.suffix != ".md")


@pytest.mark.long
@pytest.mark.skipif(not CASES, reason="the cases in ../shared/cases are absent")
@pytest.mark.parametrize("script", CASES or [None], ids=lambda script: script and script.name)
def test_a_case_from_a_public_report_gets_the_right_answer(script, tmp_path):
    text = script.read_text()
    if "Needs cc" in text and not find_program("cc"):
        pytest.skip("no C compiler is installed")
    if "unshare" in text and subprocess.run(["unshare", "--map-root-user", "--mount", "true"]).returncode != 0:
        pytest.skip("this user may not make a mount namespace")

    env = {**os.environ, "HWFACTS_BIN": str(BIN)}
    result = subprocess.run([script], env=env, cwd=tmp_path, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, result.stdout + result.stderr
