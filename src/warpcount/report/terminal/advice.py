"""What to mend, as every report shows it below its answer. And where a kernel's registers go."""

from collections.abc import Callable, Sequence

from warpcount.report.prediction import times
from warpcount.report.terminal.parts import left_out
from warpcount.report.terminal.screen import Banner, Cell, Screen, Styled
from warpcount.report.text import KernelName, Place, kernel_key
from warpcount.results.advice import Advice, AdviceKind, LineRegisters
from warpcount.results.common import SourceLine
from warpcount.results.short_names import short_name
from warpcount.results.words import listed, shorten

MOST_FINDINGS = 3
TITLES: dict[AdviceKind, str] = {
    "uncoalesced": "Uncoalesced accesses",
    "bank-conflicts": "Bank conflicts",
    "atomics": "Contended atomics",
    "spills": "Register spills",
    "local-memory": "An array in local memory",
    "doubles": "Accidental doubles",
    "division": "Division",
    "divergence": "Divergence",
    "partial-warps": "Partly filled warps",
    "occupancy": "Low occupancy",
    "tail": "A tail of few blocks",
    "small-grid": "Too small a grid",
}
_MOST_LINES = 4
_INDENT = "     "


def show_advice(screen: Screen, advice: Sequence[Advice] | None, gap: str = "", *, names_kernels: bool = False) -> None:
    """`gap` says what it leaves out."""
    if advice:
        is_ranked = any(one.speedup for one in advice)
        screen.heading("What to mend" + " (the greatest predicted gain first)" * is_ranked)
        _findings(screen, advice[:MOST_FINDINGS], 1, names_kernels)
        if rest := advice[MOST_FINDINGS:]:
            screen.paragraph(
                f'The whole report (--all) has {len(rest):,} more, under "More to mend".', "dim", marker="  "
            )
    elif advice is not None and not gap:
        screen.gap()
        screen.paragraph("Nothing was found that is worth mending.", "good")
    if gap:
        screen.gap()
        screen.paragraph(gap, "dim")


def show_further_advice(screen: Screen, advice: Sequence[Advice] | None, *, names_kernels: bool = False) -> None:
    if advice and advice[MOST_FINDINGS:]:
        screen.heading("More to mend")
        _findings(screen, advice[MOST_FINDINGS:], MOST_FINDINGS + 1, names_kernels)


def _findings(screen: Screen, advice: Sequence[Advice], first: int, names_kernels: bool) -> None:
    for number, one in enumerate(advice, first):
        where = _where(one, names_kernels)
        place = KernelName(where, kernel_key(one.kernel), one.addresses[0] if one.addresses else None)
        gain: list[Cell] = [": ", Styled(f"up to {times(one.speedup)} faster", "good")] if one.speedup else []
        screen.line(
            f"  {number}. ", Styled(TITLES[one.kind], "strong"), " " * bool(where), Styled(place, "accent"), *gain
        )
        if one.text:
            screen.paragraph(one.text, "code", marker=_INDENT)
        screen.paragraph(one.cost, marker=_INDENT)
        screen.paragraph(f"Mend: {one.mend}", marker=_INDENT)


def _where(one: Advice, names_kernel: bool) -> str:
    kernel = f"in {short_name(one.kernel)}" if names_kernel else ""
    if not one.source:
        return f"{kernel} at address {one.addresses[0]:04x}".strip() if one.addresses else kernel
    first, *others = one.source
    lines = [str(first), *(str(line.line if line.file == first.file else line) for line in others)]
    return f"{kernel} at {listed(lines, _MOST_LINES)}".strip()


def show_registers(
    screen: Screen, lines: Sequence[LineRegisters], text_of: Callable[[SourceLine | None], str], top: int | None
) -> None:
    if not any(one.source for one in lines):
        return
    spills = any(one.spill_stores or one.spill_loads for one in lines)
    rows: list[Sequence[Cell] | Banner] = [
        [
            one.live_registers,
            *[one.spill_stores, one.spill_loads] * spills,
            Place(f"{one.source or '(no line information)'}  {shorten(text_of(one.source), 80)}".rstrip(), one.address),
        ]
        for one in lines[:top]
    ]
    screen.heading("Registers by line (the most that are live at once" + "; spills in bytes of code" * spills + ")")
    screen.table(["live", *["spill stores", "spill loads"] * spills, "line"], rows + left_out(len(lines), top))
