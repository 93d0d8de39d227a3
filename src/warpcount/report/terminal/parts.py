"""What several views show, so that all show it alike."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from warpcount.report.prediction import trust
from warpcount.report.terminal.screen import Banner, Cell, Screen, Styled, Tone
from warpcount.report.text import KernelName, kernel_key
from warpcount.results.common import Occupancy
from warpcount.results.launch import SPECIAL_OPERATIONS, TENSOR_OPERATIONS, Certainty, DriverCalls, LaunchResult
from warpcount.results.program import KernelSummary
from warpcount.results.short_names import short_name
from warpcount.results.words import figure, listed, plural

_CERTAINTY_TONES: dict[Certainty, Tone] = {"exact": "good", "approximate": "warning", "schedule-dependent": "warning"}
_OPERATIONS = {
    "flop_count_hp": "FP16",
    "flop_count_sp": "FP32",
    "flop_count_dp": "FP64",
    SPECIAL_OPERATIONS: "special function",
    **{metric: f"{name} on tensor cores" for name, metric in TENSOR_OPERATIONS.items()},
}


def certainty_cell(certainty: Certainty, remark: str = "") -> Styled:
    return Styled(certainty + remark, _CERTAINTY_TONES[certainty])


def launched_kernel(one: LaunchResult | KernelSummary, words: str = "{}") -> KernelName:
    """Its short name among the words. Namesakes differ in their code, which the late launches of a long run lack."""
    key = kernel_key(one.kernel, len(one.instructions)) if one.instructions else kernel_key(one.kernel)
    return KernelName(words.format(short_name(one.demangled)), key)


def trust_cell(expected_error: float | None) -> Styled:
    return Styled(trust(expected_error), "warning" if expected_error is None else "accent")


def left_out(count: int, shown: int | None, option: str = "--all") -> list[Banner]:
    """The last row of a table of `count` rows, if it was cut after `shown`."""
    if shown is None or count <= shown:
        return []
    return [Banner(f"and {count - shown:,} more: {option} shows them", "dim")]


def heaviest_stretch(weights: Iterable[int], length: int) -> slice:
    before = [0, *itertools.accumulate(weights)]
    start = max(range(len(before) - length), key=lambda index: before[index + length] - before[index])
    return slice(start, start + length)


def occupancy_sentence(fit: Occupancy) -> str:
    resident = f"{plural(fit.blocks_per_sm, 'block')} and {plural(fit.warps_per_sm, 'warp')} an SM"
    limit = f"{resident}, limited by {listed(fit.limiters)}"
    if not (fit.sms and fit.waves and fit.grid_percent) or fit.waves >= 1:
        return f"{figure(fit.percent)}% on {fit.gpu}: {limit}. {fit.advice}".rstrip()
    room = fit.sms * fit.blocks_per_sm
    blocks = round(fit.waves * room)
    idle = f", and leaves {fit.sms - blocks} of {fit.sms} SMs idle" if blocks < fit.sms else ""
    return (
        f"At most {figure(fit.grid_percent)}% on {fit.gpu}: the grid is too small to fill it{idle}. "
        f"One full wave of {room:,} blocks would give {figure(fit.percent)}%: {limit}. {fit.advice}"
    ).rstrip()


def show_driver_calls(screen: Screen, calls: Sequence[DriverCalls]) -> None:
    """Beside a total."""
    known, others = ([each for each in calls if (each.estimate is None) == lacks] for lacks in (False, True))

    def names(some: list[DriverCalls]) -> str:
        return listed(f"{plural(each.calls, 'call')} of {each.function}" for each in some)

    sentences = []
    if known:
        estimate = sum(each.estimate or 0 for each in known)
        sentences.append(f"about {estimate:,} more in the driver for {names(known)}, estimated from an H100's counts")
    if others:
        sentences.append(f"the driver's code for {names(others)}, whose cost has not been recorded")
    if sentences:
        screen.paragraph(f"Not in the total: {'; and '.join(sentences)}.", "warning")


def show_operations(screen: Screen, metrics: Mapping[str, int | None]) -> None:
    rows: list[list[Cell]] = [[metrics[name], kind] for name, kind in _OPERATIONS.items() if metrics.get(name, 0) != 0]
    if rows:
        screen.heading("FLOPs and other operations (a multiply-add is two)")
        screen.table(["operations", "kind"], rows)
