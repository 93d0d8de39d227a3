"""The source beside a listing."""

from collections import Counter
from collections.abc import Callable, Sequence

from warpcount.report.html.blocks import Table, TableRow, heat, make_row, make_table
from warpcount.report.terminal.screen import Banner, Cell, Styled, toned
from warpcount.report.text import Figure
from warpcount.results.common import SourceLine, users_line

Chain = tuple[SourceLine, ...]
"""An instruction's line, and then the calls that it was inlined at."""


class SourcePane:
    """The files that have a line with instructions of its own. Each instruction has a chain and a weight."""

    def __init__(self, texts: dict[str, dict[int, str]], instructions: Sequence[tuple[Chain, int]]) -> None:
        self._own: Counter[SourceLine] = Counter()
        self._with_calls: Counter[SourceLine] = Counter()
        for chain, weight in instructions:
            if line := users_line(chain):
                self._own[line] += weight
                self._with_calls.update(dict.fromkeys(chain[chain.index(line) :], weight))
        files = dict.fromkeys(line.file for line in (*self._own, *self._with_calls))
        self._texts = {file: texts.get(file, {}) for file in files}
        numbers = {file: set(self._texts[file]) for file in files}
        for line in self._with_calls:
            numbers[line.file].add(line.line)
        self._rows: list[str | SourceLine] = []
        for file in files:
            self._rows += [file, *(SourceLine(file, number) for number in sorted(numbers[file]))]
        self._places = {line: place for place, line in enumerate(self._rows)}

    def links(self, chain: Chain) -> tuple[int, ...]:
        """The row of the line that an instruction counts towards, and then those of its calls."""
        line = users_line(chain)
        return tuple(dict.fromkeys(self._places[each] for each in chain[chain.index(line) :])) if line else ()

    def table(self, header: str, shown: Callable[[int], Figure]) -> Table | None:
        has_calls, hottest = self._with_calls != self._own, max(self._own.values(), default=0)
        rows = [
            self._banner(line) if isinstance(line, str) else self._row(line, shown, has_calls, hottest)
            for line in self._rows
        ]
        return make_table([header, *["with calls"] * has_calls, "line", "source"], rows) if rows else None

    def _banner(self, file: str) -> TableRow:
        return make_row(Banner(file if self._texts[file] else f"{file} (its text was not at hand)"))

    def _row(self, line: SourceLine, shown: Callable[[int], Figure], has_calls: bool, hottest: int) -> TableRow:
        own, whole = self._own.get(line), self._with_calls[line]
        figures = ["" if own is None else shown(own), *[shown(whole) if whole != (own or 0) else ""] * has_calls]
        label, text = Figure(line.line), self._texts[line.file].get(line.line, "").rstrip()
        cells: list[Cell] = [*figures, Styled(label, "dim"), text]
        row = make_row(toned("dim", [*figures, label, text]) if own == whole == 0 else cells)
        row.heat = heat(own or 0, hottest)
        return row
