"""The GitHub Action's script, run as a runner would run it."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from cli.installed import COMMAND
from gate.support import launch, suite

ROOT = Path(__file__).parents[2]
ODD_NAME = "<img src=x>|`@you\n::error::[a](b)"


@pytest.fixture
def action(tmp_path):
    for name, spills in (("-old $(touch ran).json", 0), ("new.json", 8)):
        (tmp_path / name).write_text(json.dumps(suite(**{ODD_NAME: [launch(spills=spills)]})))
    definition = (ROOT / "action.yml").read_text()

    def step(**inputs):
        inputs |= {"baseline": "-old $(touch ran).json", "new": "new.json"}
        variables = re.findall(r"(\w+): \$\{\{ inputs\.([\w-]+) }}", definition)
        environment = os.environ | {name: inputs.get(key.replace("-", "_"), "") for name, key in variables}
        environment |= {"GITHUB_ACTION_PATH": str(ROOT), "RUNNER_TEMP": str(tmp_path)}
        environment |= {"GITHUB_STEP_SUMMARY": "summary", "GITHUB_OUTPUT": "outputs"}
        environment["PATH"] = f"{Path(COMMAND).parent}:{environment['PATH']}"
        command = ["bash", "-c", re.search(r"run: (.*)", definition)[1]]
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=120)
        assert not (tmp_path / "ran").exists()
        return done, (tmp_path / "summary").read_text()

    return step


def test_a_failed_gate_is_summarised_and_names_stay_text(action, tmp_path):
    done, summary = action(max_increase="registers=8\nspills=0")
    assert done.returncode == 1 and "**Over budget**" in summary and "k.cu:2" in summary
    assert not re.search(r"(?<!\\)[<@]", re.sub(r"`[^`\n]*`", "", summary.replace("\\`", "")))
    first, *_, last = done.stdout.splitlines()
    assert last == f"::{first.removeprefix('::stop-commands::')}::"
    assert Path((tmp_path / "outputs").read_text().strip().removeprefix("summary=")).read_text() == summary


def test_a_gate_that_cannot_be_checked_says_why(action):
    done, summary = action(max_increase="<b>=0")
    assert done.returncode == 2 and "\n    warpcount: There is no figure '<b>'" in summary
