"""Starts pytest again under `warpcount run`, and then saves or gates what it counted."""

import argparse
import contextlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from warpcount.analysis.budget_settings import budgets_from
from warpcount.errors import InputError
from warpcount.report.formats import format_of
from warpcount.report.text import printable
from warpcount.storage import output_target, saving

_WARPCOUNT = (sys.executable, "-P", "-m", "warpcount")


def run_session(options: argparse.Namespace, arguments: Sequence[str], own: Mapping[str, Mapping[str, Any]]) -> int:
    """The exit status: pytest's if a test failed, and else that of `warpcount diff`. `own` are the plugin's options."""
    try:
        _check_files(options)
        run = ["run", *_run_options(options)]
        with tempfile.TemporaryDirectory(prefix="warpcount-") as folder:
            counted = Path(folder, "tests.json")
            if status := _call([*run, f"--output={counted}", "--", *_pytest(arguments, own)]):
                return status
            if options.warpcount_baseline:
                print(flush=True)
                status = _call(["diff", *_diff_options(options), "--", options.warpcount_baseline, str(counted)])
            if options.warpcount_save and not status:
                with counted.open("rb") as source, saving(Path(options.warpcount_save)) as target:
                    shutil.copyfileobj(source, target)
            return status
    except InputError as error:
        print(f"warpcount: {printable(str(error))}", file=sys.stderr)
        return error.exit_status


def _check_files(options: argparse.Namespace) -> None:
    """Now, and not after a long run."""
    has_budget = options.warpcount_max_increase or options.warpcount_budgets
    if has_budget and not options.warpcount_baseline and not options.warpcount_save:
        raise InputError("A budget needs something to compare with. Give --warpcount-baseline=FILE.")
    if options.warpcount_baseline and not os.path.exists(options.warpcount_baseline):
        raise InputError(f"There is no baseline {options.warpcount_baseline}. Save one with --warpcount-save=FILE.")
    if options.warpcount_save and format_of(Path(options.warpcount_save)) != "json":
        raise InputError(f"A baseline is JSON, so end the name of {options.warpcount_save} with .json.")
    for path in map(Path, filter(None, [options.warpcount_save, *(options.warpcount_report or ())])):
        format_of(path)
        if not output_target(path).parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {path.parent}.")


def _run_options(options: argparse.Namespace) -> list[str]:
    budgets = budgets_from(options.warpcount_budgets, max_increase=options.warpcount_max_increase)
    try:
        given = shlex.split(options.warpcount_run or "")
    except ValueError as error:
        raise InputError(f"Cannot read --warpcount-run={options.warpcount_run}: {str(error).lower()}.") from error
    reports = [] if options.warpcount_baseline else _reports(options)
    return ["--memory", "--compact", *["--time"] * ("time" in budgets.increased), *given, *reports]


def _diff_options(options: argparse.Namespace) -> list[str]:
    file = [f"--budgets={options.warpcount_budgets}"] if options.warpcount_budgets else []
    return [*file, *(f"--max-increase={text}" for text in options.warpcount_max_increase or ()), *_reports(options)]


def _reports(options: argparse.Namespace) -> list[str]:
    return [f"--output={path}" for path in options.warpcount_report or ()]


def _pytest(arguments: Sequence[str], own: Mapping[str, Mapping[str, Any]]) -> list[str]:
    """Without the plugin's options: pytest could take a file among them for a test, and name tests from elsewhere."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    for name, settings in own.items():
        parser.add_argument(name, **settings)
    _, rest = parser.parse_known_args(list(map(str, arguments)))
    imports_from_here = os.getcwd() in sys.path or "" in sys.path
    return [sys.executable, *["-P"] * (not imports_from_here), "-m", "pytest", *rest]


def _call(arguments: list[str]) -> int:
    with subprocess.Popen([*_WARPCOUNT, *arguments]) as process:
        while process.returncode is None:
            with contextlib.suppress(KeyboardInterrupt):  # the command gets it too, and reports what it has
                process.wait()
    return process.returncode if process.returncode >= 0 else 128 - process.returncode
