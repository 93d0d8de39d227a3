"""The pytest plugin. Every pytest beside warpcount loads it, so the work is imported only when an option asks."""

from __future__ import annotations

import argparse
import os
from collections.abc import Generator, Iterator
from typing import Any

import pytest

import warpcount

_IS_INSIDE = "WARPCOUNT_PYTEST"
"""Set in the pytest that the plugin starts under `warpcount run`."""
_CHANNEL = "WARPCOUNT_CHANNEL"
"""Set under `warpcount run`."""
_TEST = "WARPCOUNT_TEST"

_OPTIONS: dict[str, dict[str, Any]] = {
    "--warpcount": {"action": "store_true", "help": "Run CUDA on the CPU, and report each test's launches."},
    "--warpcount-save": {"metavar": "FILE", "help": "Also save them as a baseline, if the tests pass."},
    "--warpcount-baseline": {"metavar": "FILE", "help": "Compare them with this baseline."},
    "--warpcount-max-increase": {
        "action": "append",
        "metavar": "NAME=AMOUNT",
        "help": "Fail if a figure grows by more, as in spills=0 or sectors=5%%. May be repeated.",
    },
    "--warpcount-budgets": {"metavar": "FILE", "help": "Read budgets from a TOML file."},
    "--warpcount-report": {"action": "append", "metavar": "FILE", "help": "Save the report as .md, .html or .json."},
    "--warpcount-run": {"metavar": "OPTIONS", "help": "More options for `warpcount run`, such as '--gpu A100'."},
}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("warpcount", "counting and gating CUDA kernels with no GPU")
    for name, settings in _OPTIONS.items():
        group.addoption(name, **settings)


def _must_restart(options: argparse.Namespace) -> bool:
    is_asked = any(getattr(options, name[2:].replace("-", "_")) for name in _OPTIONS)
    only_lists = options.help or options.version or options.collectonly
    return is_asked and not only_lists and _IS_INSIDE not in os.environ


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None, object, None]:
    """Before output is captured, and before a conftest.py can ask for a GPU that is not there."""
    options = early_config.known_args_namespace
    if _must_restart(options):
        from warpcount.integrations.pytest_session import run_session

        os.environ[_IS_INSIDE] = "1"
        raise SystemExit(run_session(options, early_config.invocation_params.args, _OPTIONS))
    yield


def pytest_configure(config: pytest.Config) -> None:
    if _must_restart(config.option):  # or the gate would pass unchecked
        raise pytest.UsageError(f"A conftest.py loads warpcount's plugin too late. Load it with `-p {__name__}`.")
    if _CHANNEL in os.environ:
        config.pluginmanager.register(_SharedFixtures())


class _SharedFixtures:
    """A fixture that outlives a test is a test of its own, or its launches would move with the order of the tests."""

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: pytest.FixtureDef[object]) -> Generator[None, object, None]:
        if fixturedef.scope == "function":
            yield
            return
        outer: list[str] = []

        def enter() -> None:
            outer.append(os.environ.get(_TEST, ""))
            os.environ[_TEST] = f"fixture {fixturedef.argname}"

        def leave() -> None:
            os.environ[_TEST] = outer.pop()

        # Finalisers run last first, so these two come around the fixture's own.
        fixturedef.addfinalizer(leave)
        enter()
        yield
        leave()
        fixturedef.addfinalizer(enter)


@pytest.fixture
def warpcount_profile() -> Iterator[warpcount.Profile]:
    """The test's launches so far, as `warpcount.profile()` gives them. Without warpcount the test is skipped."""
    if _CHANNEL not in os.environ:
        pytest.skip("it needs `pytest --warpcount`")
    with warpcount.profile() as profile:
        yield profile
