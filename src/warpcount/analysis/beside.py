"""Sets each launch of a profile beside its code, and counts it and predicts its time where that can be done."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from warpcount.analysis.accounting import Account, beside_code, beside_count, rows_alone
from warpcount.analysis.counterparts import Found, SavedLaunches, counterparts_in, name_of
from warpcount.code.arch import sass_runs_on
from warpcount.code.library import Library
from warpcount.code.names import candidates
from warpcount.errors import InputError, WarpcountError
from warpcount.gpus.devices import find_gpu
from warpcount.results.common import Document
from warpcount.results.explain import DYNAMIC_SHARED, ExplainResult, Finding, ProfiledLaunch
from warpcount.results.launch import TOTAL, LaunchResult
from warpcount.results.names import plain_name
from warpcount.results.timing import (
    CYCLES,
    DURATION,
    ISSUED,
    L1_HIT_RATE,
    L2_HIT_RATE,
    TimeResult,
    prediction_of,
    stall_reason,
)
from warpcount.results.words import listed

MOST_COMPARED = 100
"""Launches that get rows and findings of their own."""
MOST_UNASKED = 200_000_000
"""Without --code or --arg, the largest launch of a report that is counted, in executed instructions."""
MOST_PREDICTED = 10
"""Distinct launches whose time is predicted."""
_MOST_NAMED = 6
_PREDICTABLE = (DURATION, CYCLES, ISSUED, L1_HIT_RATE, L2_HIT_RATE)

Size = tuple[int, int, int]
Count = Callable[[Library, str, Size, Size, Sequence[Any], int], LaunchResult]
"""Counts a launch, from its library, kernel, grid, block, arguments and dynamic shared memory."""
Predict = Callable[[Library, str, Size, Size, Sequence[Any], int, str | None], TimeResult]
"""From the same, and the GPU's name."""


class Request(NamedTuple):
    code: str | Document | None
    arch: str | None
    flags: Sequence[str]
    grid: Size | None
    block: Size | None
    """Both are for profiles that give no sizes of their own."""
    shared: int | None
    args: Sequence[Any]


def with_code(
    result: ExplainResult, cubins: Mapping[str, Sequence[bytes]], request: Request, count: Count, predict: Predict
) -> ExplainResult:
    """`cubins` is the code inside each report, by its path."""
    if request.args and len({launch.kernel for launch in result.launches}) > 1:
        raise InputError("The profile has several kernels. Say which one --arg is for, with --kernel.")
    accountant = _Accountant(request, cubins, count, predict)
    launches, findings = list(result.launches), list(result.findings)
    said: set[tuple[str, str]] = set()
    compared = 0
    for number, launch in enumerate(result.launches):
        if compared == MOST_COMPARED:
            message = f"Only the first {MOST_COMPARED} launches are set beside the code. Choose others with --kernel."
            findings.append(Finding(message, "input"))
            break
        launches[number], found = accountant.account(launch)
        compared += bool(launches[number].comparison or launches[number].prediction)
        for finding in found:
            if (launch.kernel, finding.message) not in said:
                said.add((launch.kernel, finding.message))
                findings.append(replace(finding, kernel=launch.kernel, launch=number))
    if request.code and launches and not compared:
        profiled = listed(dict.fromkeys(plain_name(launch.kernel) for launch in launches), _MOST_NAMED)
        offered = candidates(accountant.counterparts.names)
        raise InputError(f"{name_of(request.code)} has none of the profiled kernels ({profiled}), only: {offered}.")
    return replace(result, launches=tuple(launches), findings=tuple(findings))


class _Accountant:
    def __init__(self, request: Request, cubins: Mapping[str, Sequence[bytes]], count: Count, predict: Predict) -> None:
        self.counterparts = counterparts_in(request.code, request.arch, request.flags, cubins)
        self._request = request
        self._count, self._predict = count, predict
        self._times: dict[object, TimeResult | str] = {}
        self._counts: dict[object, LaunchResult | str] = {}

    def account(self, launch: ProfiledLaunch) -> Account:
        request = self._request
        found = self.counterparts.find(launch)
        if found is None:
            missing = [Finding(f"{name_of(request.code)} does not have this launch.", "code")] if request.code else []
            return Account(launch, missing + rows_alone(launch))
        if isinstance(found, TimeResult):
            return _beside_time(Account(launch, rows_alone(launch)), found)
        if isinstance(found, LaunchResult):
            assert isinstance(self.counterparts, SavedLaunches)
            return beside_count(replace(launch, prediction=self.counterparts.prediction(found)), found)
        sized = replace(launch, grid=launch.grid or request.grid, block=launch.block or request.block)
        counted = self._counted(sized, found)
        if isinstance(counted, LaunchResult):
            account = beside_count(sized, counted)
            is_wanted = (request.code or request.args) and any(map(_is_predictable, launch.metrics.items()))
            return _beside_time(account, self._predicted(sized, found, counted)) if is_wanted else account
        account = beside_code(sized, found.code)
        if counted and account.launch.comparison and account.launch.comparison.method == "none":
            account.findings.append(Finding(counted, "code"))
        return account

    def _counted(self, launch: ProfiledLaunch, found: Found) -> LaunchResult | str:
        """The count, or why there is none."""
        request, parameters = self._request, found.code.parameters
        if not launch.grid or not launch.block or not math.prod(launch.grid + launch.block):
            if request.args:
                raise InputError(f"{launch.file} does not give the launch's size. Give --grid and --block.")
            return "Give --grid, --block and --arg to set `count` beside its rows." if launch.instructions else ""
        is_too_large = not request.code and (launch.metrics.get(TOTAL) or math.inf) > MOST_UNASKED
        if not request.args and (parameters is None or is_too_large):
            return "Give the launch's arguments with --arg to set `count` beside it."
        shared = math.ceil(launch.metrics.get(DYNAMIC_SHARED) or 0) if request.shared is None else request.shared
        key = (found.code, launch.grid, launch.block, shared)
        if key not in self._counts:
            args = request.args or [None] * len(parameters or ())
            try:
                self._counts[key] = self._count(found.library, found.code.name, launch.grid, launch.block, args, shared)
            except WarpcountError as error:  # most often, a branch rests on an argument that was not given
                if request.args:
                    raise
                self._counts[key] = f"With no --arg, `count` cannot run this launch: {error}"
        return self._counts[key]

    def _predicted(self, launch: ProfiledLaunch, found: Found, counted: LaunchResult) -> TimeResult | str:
        """The prediction, or why there is none."""
        gpu = find_gpu(launch.device) if launch.device else None
        if launch.device and not gpu:
            return f"The {launch.device} is not a known GPU. Give --code a result of `time --gpu` for a similar one."
        if launch.arch and not sass_runs_on(found.code.arch, launch.arch):
            return f"The profile is of {launch.arch}, and the code is for {found.code.arch}."
        shape, name = (counted.grid, counted.block), gpu.name if gpu else None
        key = (found.code, shape, counted.shared, name)
        if key not in self._times:
            if len(self._times) == MOST_PREDICTED:
                return f"Only {MOST_PREDICTED} distinct launches get one. Choose others with --kernel."
            args = self._request.args or [None] * len(found.code.parameters or ())
            try:
                self._times[key] = self._predict(found.library, found.code.name, *shape, args, counted.shared, name)
            except WarpcountError as error:  # most often, an address rests on an argument that was not given
                self._times[key] = str(error)
        return self._times[key]


def _is_predictable(metric: tuple[str, float | None]) -> bool:
    name, value = metric
    return value is not None and (name in _PREDICTABLE or bool(stall_reason(name)))


def _beside_time(account: Account, timed: TimeResult | str) -> Account:
    launch, findings = account
    if isinstance(timed, str):
        return Account(launch, [*findings, Finding(f"No time is predicted. {timed}", "code")])
    notes = list(timed.notes)
    if launch.device and (profiled := find_gpu(launch.device)) and profiled.name != timed.gpu:
        notes.append(f"The profile is from the {profiled.name}, but the prediction is for the {timed.gpu}.")
    findings = [*findings, *(Finding(note, "code") for note in notes)]
    return Account(replace(launch, prediction=prediction_of(timed)), findings)
