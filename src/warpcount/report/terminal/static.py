"""The terminal view of static counts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TypeVar

from warpcount.report.terminal import advice
from warpcount.report.terminal.parts import left_out
from warpcount.report.terminal.screen import Cell, Screen, Styled
from warpcount.report.text import Figure, KernelName, byte_size, kernel_key, number, percent
from warpcount.results.static import Group, KernelSize, Share, StaticResult, instructions_of
from warpcount.results.words import listed, plural, shorten

ROWS = 20
GROUP_ROWS = 10
PARTS = 4
DEPTH = 3
NAME_WIDTH = 110

Item = TypeVar("Item")
_PtxCounts = dict[tuple[tuple[str, str], str], int | None]


def show(screen: Screen, result: StaticResult, by: Sequence[str] = (), *, everything: bool = False) -> None:
    view = _View(screen, everything)
    kernels = _shown_kernels(result)
    _headline(screen, result, kernels)
    advice.show_advice(screen, result.advice or None, result.advice_gap, names_kernels=len(kernels) > 1)
    view.kernels(result, kernels)
    if len(result.architectures) > 1 + len(result.compiles) or len({kernel.arch for kernel in kernels}) > 1:
        view.architectures(result.architectures)
    view.groups("Templates and overloads", "kernels", result.families)
    view.groups("Duplicates: the same machine code", "copies", result.duplicates)
    broken_down = [kernel for kernel in kernels if kernel.breakdowns] if by else []
    for kernel in view.first(broken_down, ROWS):
        for kind in dict.fromkeys(by):
            view.breakdown(kind, kernel)
    view.rest(broken_down, ROWS)
    if not by:
        view.mix([kernel for kernel in kernels if kernel.level == kernels[0].level])
    if everything:
        advice.show_further_advice(screen, result.advice, names_kernels=len(kernels) > 1)
    _limit(screen, kernels)
    if result.notes:
        screen.gap()
        screen.bullets(result.notes, "warning")


def _shown_kernels(result: StaticResult) -> list[KernelSize]:
    """SASS first and largest first. PTX that has SASS beside it is a column, not a row."""
    rows = [kernel for kernel in result.kernels if kernel.level == "sass"]
    with_sass = set(map(_identity, rows))
    compiled = {file for file, _ in with_sass}
    for kernel in result.kernels:
        file, _ = identity = _identity(kernel)
        is_part_of_a_kernel = kernel.kind == "function" and file in compiled
        if identity not in with_sass and not is_part_of_a_kernel:
            rows.append(kernel)
    return sorted(rows, key=lambda kernel: (kernel.level == "ptx", -(kernel.instructions or 0)))


def key_of(kernel: KernelSize) -> int:
    return kernel_key(kernel.name, kernel.arch, kernel.level, kernel.file, kernel.checksum)


def _identity(kernel: KernelSize) -> tuple[str, str]:
    """The same for a kernel's PTX and SASS, which share a file or lie side by side."""
    return kernel.file.removesuffix(".ptx").removesuffix(".cubin"), kernel.name


def _headline(screen: Screen, result: StaticResult, kernels: list[KernelSize]) -> None:
    main = [kernel for kernel in kernels if kernel.level == kernels[0].level]
    kinds = Counter(kernel.kind for kernel in main)
    what = listed([plural(count, "device function" if kind == "function" else kind) for kind, count in kinds.items()])
    total = instructions_of(main)
    if total is None:
        screen.line(Styled(f"The resources of {what}", "strong"))
    else:
        screen.line(Styled(plural(total, f"{main[0].level.upper()} instruction"), "strong"), f" in {what}")
    facts = [shorten(", ".join(result.files), NAME_WIDTH), _few({kernel.arch for kernel in main}, "architecture")]
    facts.append(_few({kernel.compiler for kernel in main}, "compiler"))
    if result.compiles:
        facts.append(f"compiled in {number(sum(each.seconds for each in result.compiles))} s")
    screen.line(Styled(", ".join(facts), "dim"))


def _few(names: set[str], noun: str) -> str:
    known = sorted(names - {"unknown"}, key=lambda name: (len(name), name))
    if not known:
        return f"unknown {noun}"
    return listed(known) if len(known) <= 3 else plural(len(known), noun)


def _limit(screen: Screen, kernels: list[KernelSize]) -> None:
    fullest = max(kernels, key=lambda kernel: kernel.limit_percent or 0)
    if fullest.limit and fullest.limit_percent:
        subject = "This" if len(kernels) == 1 else "The largest"
        screen.gap()
        screen.paragraph(
            f"{subject} takes {number(fullest.limit_percent)}% of {fullest.arch}'s limit of "
            f"{fullest.limit // 10**6} million instructions a kernel. The limit is on static SASS: unrolling and "
            "inlining count against it, loops do not. Compile time hurts long before it, growing faster than the code, "
            "though not exponentially.",
            "dim",
        )


class _View:
    def __init__(self, screen: Screen, everything: bool) -> None:
        self.screen, self.everything = screen, everything

    def first(self, items: Sequence[Item], count: int) -> Sequence[Item]:
        return items if self.everything else items[:count]

    def rest(self, items: Sequence[object], count: int) -> None:
        for banner in left_out(len(items), None if self.everything else count):
            self.screen.paragraph(banner.text, banner.tone, marker="  ")

    def name(self, text: str) -> str:
        return text if self.everything else shorten(text, NAME_WIDTH)

    def kernels(self, result: StaticResult, kernels: list[KernelSize]) -> None:
        ptx: _PtxCounts = {}
        for kernel in result.kernels:
            if kernel.level == "ptx":
                ptx[_identity(kernel), kernel.arch] = kernel.instructions
        if len({kernel.arch for kernel in kernels}) == 1:  # then any PTX beside it is what it was built from
            ptx = {(identity, kernels[0].arch): count for (identity, _), count in ptx.items()}
        several_files = len({kernel.file for kernel in kernels}) > 1
        rows = [self._kernel_row(kernel, ptx, several_files) for kernel in self.first(kernels, ROWS)]
        headers = [header for header in rows[0] if any(row[header] not in (None, "-") for row in rows)]
        self.screen.gap()
        self.screen.table(headers, [[row[header] for header in headers] for row in rows])
        self.rest(kernels, ROWS)

    def _kernel_row(self, kernel: KernelSize, ptx: _PtxCounts, several_files: bool) -> dict[str, Cell]:
        is_sass = kernel.level == "sass"
        spills = byte_size(kernel.spills)
        return {
            "instructions": kernel.instructions if is_sass else None,
            "padding": kernel.padding if is_sass else None,
            "total": kernel.total if is_sass else None,
            "size": byte_size(kernel.bytes),
            "PTX": ptx.get((_identity(kernel), kernel.arch)),
            "registers": kernel.registers,
            "shared": byte_size(kernel.shared),
            "local": byte_size(kernel.local),
            "constant": byte_size(kernel.constant),
            "spills": Styled(spills, "warning") if kernel.spills else spills,
            "arch": kernel.arch,
            "file": _tail(kernel.file) if several_files else None,
            "kernel": KernelName(
                self.name(kernel.demangled) + " (device function)" * (kernel.kind == "function"), key_of(kernel)
            ),
        }

    def architectures(self, groups: Sequence[Group]) -> None:
        self.screen.heading("By architecture")
        rows: list[list[Cell]] = [
            [group.instructions, byte_size(group.bytes), group.kernels, group.arch, group.level.upper()]
            for group in groups
        ]
        self.screen.table(["instructions", "size", "kernels", "arch", "level"], rows)

    def groups(self, title: str, noun: str, groups: Sequence[Group]) -> None:
        if groups:
            self.screen.heading(title)
            rows: list[list[Cell]] = [
                [group.instructions, group.kernels, group.arch, self.name(group.name)]
                for group in self.first(groups, GROUP_ROWS)
            ]
            self.screen.table(["instructions", noun, "arch", "name"], rows)
            self.rest(groups, GROUP_ROWS)

    def mix(self, kernels: Sequence[KernelSize]) -> None:
        classes: Counter[str] = Counter()
        opcodes: Counter[str] = Counter()
        for kernel in kernels:
            classes.update(kernel.classes)
            opcodes.update(kernel.opcodes)
        for kind, counts in (("class", classes), ("opcode", opcodes)):
            if counts and set(counts) != {"unknown"}:
                self.screen.heading(f"By {kind}")
                shares = [Share(label, count) for label, count in counts.most_common()]
                self._shares(kind, shares, len(shares) if kind == "class" else GROUP_ROWS)

    def breakdown(self, kind: str, kernel: KernelSize) -> None:
        if kind in kernel.breakdowns:
            self.screen.heading(f"By {kind}: {self.name(kernel.demangled)}, {kernel.arch}")
            self._shares(kind, kernel.breakdowns[kind], ROWS)
        if kind == "line":
            texts = {share.source: share.text for share in _every_share(kernel.breakdowns.get(kind, ()))}
            most = None if self.everything else GROUP_ROWS
            advice.show_registers(self.screen, kernel.registers_by_line, lambda line: texts.get(line, ""), most)

    def _shares(self, kind: str, shares: Sequence[Share], count: int) -> None:
        whole = sum(share.instructions for share in shares)
        self.screen.table(["instructions", "share", kind], self._share_rows(shares, count, whole, 0))

    def _share_rows(self, shares: Sequence[Share], count: int, whole: int, depth: int) -> Iterator[list[Cell]]:
        """Parts stand indented and in brackets, so that the plain numbers add up."""
        shown = list(self.first(shares, count if len(shares) > count + 1 else count + 1))
        if left := shares[len(shown) :]:
            shown.append(Share(f"({len(left):,} others)", sum(share.instructions for share in left)))
        for share in shown:
            label = "  " * depth + self.name(share.label)
            if depth:
                cells = (
                    Figure(f"({share.instructions:,})"),
                    percent(share.instructions, whole),
                    label,
                    self.name(share.text),
                )
                yield [Styled(cell, "dim") for cell in cells]
            else:
                yield [share.instructions, percent(share.instructions, whole), label, self.name(share.text)]
            if self.everything or depth < DEPTH:
                yield from self._share_rows(share.parts, PARTS, whole, depth + 1)


def _every_share(shares: Sequence[Share]) -> Iterator[Share]:
    for share in shares:
        yield share
        yield from _every_share(share.parts)


def _tail(path: str, width: int = 40) -> str:
    return path if len(path) <= width else "..." + path[3 - width :]
