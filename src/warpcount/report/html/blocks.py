"""What a page is made of, and the `Screen` that collects it."""

import math
from collections.abc import Iterable, Sequence

import msgspec

from warpcount.report.terminal.screen import Banner, Cell, Screen, Styled, Tone, text_of, tone_of
from warpcount.report.text import Figure, KernelName, Place, printable
from warpcount.results.words import shorten

FULL_BARS = {"share": 100, "lanes": 32}
"""Columns with these headers show a bar, which is full at this value."""
_SHALLOW_INDENT = 2
"""A terminal sets any paragraph this far below its heading."""


class Part(msgspec.Struct, omit_defaults=True):
    pass


class Block(Part, tag_field="kind", tag=str.lower):
    pass


class Text(Block):
    parts: list[tuple[str, Tone]]
    indented: bool = False
    address: int | None = None
    kernel: int | None = None
    """Where its part in the accent tone leads."""


class Heading(Block):
    text: str
    keys: tuple[int, ...] = ()
    """Those of the rows that lead to it."""


class Bullets(Block):
    texts: list[str]
    tone: Tone


class Legend(Block):
    terms: list[tuple[str, str]]


class Column(Part):
    header: str
    width: int
    numeric: bool = False
    full_bar: int = 0


class TableRow(Part):
    cells: list[str]
    tones: list[Tone] | None = None
    banner: bool = False
    heat: float = 0
    """From 0 to 1."""
    address: int | None = None
    """The instruction that the row is, or is about."""
    kernel: int | None = None
    """The key of the kernel, version or finding that it is about."""
    links: tuple[int, ...] = ()
    """For an instruction, its row in the source table, and then the rows of the calls that it was inlined at."""


class Table(Block):
    columns: list[Column]
    rows: list[TableRow]
    sortable: bool = False
    """A long one is anyway."""


class Listing(Block):
    """Code, beside its source if there is any."""

    code: Table
    source: Table | None = None


class Tile(Part):
    label: str
    size: int
    children: "tuple[Tile, ...]" = ()
    lines: "tuple[Tile, ...]" = ()
    keys: tuple[int, ...] = ()
    """Both of a kernel, whose children are its opcodes."""


class Treemap(Block):
    root: Tile


class Plot(Block):
    x_label: str
    y_label: str
    points: list[tuple[float, float, float]]
    """With the margin of error of each y."""


class Roof(Block):
    """A roofline, with one launch under it. Rates are for a second."""

    arithmetic: str
    peak_flops: float
    peak_bytes: float
    intensity: float
    flops: float


class Choice(Part):
    label: str
    blocks: list[Block]
    keys: tuple[int, ...] = ()
    """Those of the rows that lead to it."""


class Chooser(Block):
    """Shows one of its choices at a time."""

    label: str
    choices: list[Choice]


class Page(Screen):
    def __init__(self) -> None:
        self.blocks: list[Block] = []

    def add(self, block: Block) -> None:
        self.blocks.append(block)

    def line(self, *parts: Cell) -> None:
        if parts:
            text = Text([(text_of(part), tone_of(part)) for part in parts])
            _aim(text, (words for words, _ in text.parts))
            self.add(text)

    def gap(self) -> None:
        """The style sheet spaces the blocks."""

    def heading(self, text: str) -> None:
        self.add(Heading(printable(shorten(text, 200))))

    def paragraph(self, text: str, tone: Tone = "plain", marker: str = "") -> None:
        self.add(Text([(printable(text), tone)], indented=len(marker) > _SHALLOW_INDENT))

    def bullets(self, texts: Iterable[str], tone: Tone = "plain") -> None:
        if items := [printable(text) for text in texts]:
            self.add(Bullets(items, tone))

    def table(self, headers: Sequence[str], rows: Iterable[Sequence[Cell] | Banner]) -> None:
        table = make_table(headers, [make_row(row) for row in rows])
        if table.rows:
            self.add(table)


def make_row(cells: Sequence[Cell] | Banner) -> TableRow:
    if isinstance(cells, Banner):
        return TableRow([printable(cells.text)], [cells.tone], banner=True)
    row = TableRow([text_of(cell) for cell in cells])
    if any(isinstance(cell, Styled) for cell in cells):
        row.tones = [tone_of(cell) for cell in cells]
    _aim(row, row.cells)
    return row


def _aim(part: Text | TableRow, texts: Iterable[str]) -> None:
    for text in texts:
        if isinstance(text, Place | KernelName):
            part.address = text.address
        if isinstance(text, KernelName):
            part.kernel = text.key


def make_table(headers: Sequence[str], rows: list[TableRow]) -> Table:
    columns = [Column(printable(header), len(header), full_bar=FULL_BARS.get(header, 0)) for header in headers]
    for row in rows:
        if not row.banner:
            columns += [Column("", 0) for _ in range(len(row.cells) - len(columns))]
            for column, text in zip(columns, row.cells, strict=False):
                column.width = max(column.width, len(text))
                column.numeric |= isinstance(text, Figure)
    return Table(columns, rows)


def heat(count: int, hottest: int) -> float:
    """The root keeps a tenth of the hottest count visible."""
    return max(round(math.sqrt(count / hottest), 2), 0.01) if count else 0


def plain(value: object) -> str:
    """For the JSON encoder, which does not take subclasses of `str`."""
    if isinstance(value, str):
        return str.__str__(value)
    raise NotImplementedError
