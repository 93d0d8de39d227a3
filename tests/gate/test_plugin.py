"""The pytest plugin, in a user's suite."""

import json
import os
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from gate.support import names_by_blocks

SUITE = Path(__file__).with_name("suite")
PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
PLUGIN = PROJECT["entry-points"]["pytest11"]["warpcount"]


def user_pytest(*arguments, status=0, **variables):
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **variables}
    options = ["-p", PLUGIN, "-p", "no:cacheprovider", "-c", os.devnull, "--rootdir=.", "checks.py"]
    command = [sys.executable, "-m", "pytest", *options, *arguments]
    done = subprocess.run(command, cwd=SUITE, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == status, done.stdout + done.stderr
    return " ".join((done.stdout + done.stderr).split())


def test_a_baseline_is_saved_and_then_gates_the_suite(tmp_path):
    baseline, report = tmp_path / "baseline.json", tmp_path / "report.md"
    assert "3 passed" in user_pytest("--warpcount-save", baseline, "-k", "step or profile or api")
    step, fixture = "checks.py::test_step", "fixture model"
    expected = [(1, fixture), (2, fixture), (3, step), (4, step), (8, "checks.py::test_profile")]
    saved = json.loads(baseline.read_text())
    assert names_by_blocks(saved) == [*expected, (9, "checks.py::test_api")]
    assert saved["metrics"]["memory_l2_theoretical_sectors_global"] is None  # that launch did not count them

    gate = [f"--warpcount-baseline={baseline}", "--warpcount-max-increase=instructions=10%", "-k", "step"]
    printed = user_pytest(*gate, f"--warpcount-report={report}", status=1, STEP_BLOCKS="5")
    assert f"Over budget - {step}: idle (sm_90) grew from 14 to 16 instructions" in printed
    assert "**Over budget**" in report.read_text()


def test_a_suite_that_does_not_ask_imports_nothing_heavy():
    printed = user_pytest("-k", "profile", "-s", PYTHONPROFILEIMPORTTIME="1")
    assert "1 skipped" in printed and "warpcount.errors" in printed
    assert not {"numpy", "msgspec", "llvmlite", "click", "rich"} & set(printed.split())


def test_a_bad_budget_stops_before_any_test():
    printed = user_pytest("--warpcount-save=unused.json", "--warpcount-max-increase=spils=0", status=2)
    assert printed.startswith("warpcount: There is no figure 'spils'")


def test_a_plugin_that_is_loaded_too_late_passes_no_gate(tmp_path):
    (tmp_path / "conftest.py").write_text(f"pytest_plugins = [{PLUGIN!r}]")
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "--warpcount-baseline=old.json"]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR and "too late" in done.stderr
