"""What a view draws on. The same view fills a terminal, a page and a notebook. Text is never markup."""

import abc
import importlib
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from warpcount.report.text import number, printable
from warpcount.results.common import Document

Tone = Literal["plain", "strong", "dim", "good", "warning", "bad", "accent", "code"]


Value = str | int | float | None


class Styled(NamedTuple):
    value: Value
    tone: Tone


Cell = Value | Styled


class Banner(NamedTuple):
    """A table row that spans all columns, such as a source line inside a listing."""

    text: str
    tone: Tone = "accent"


class Screen(abc.ABC):
    @abc.abstractmethod
    def line(self, *parts: Cell) -> None:
        """The parts with nothing between them. Numbers get their separators."""

    @abc.abstractmethod
    def gap(self) -> None:
        """An empty line, unless there is one already or nothing has been shown."""

    @abc.abstractmethod
    def heading(self, text: str) -> None: ...

    @abc.abstractmethod
    def paragraph(self, text: str, tone: Tone = "plain", marker: str = "") -> None:
        """Text that may be wrapped, indented by `marker`."""

    @abc.abstractmethod
    def bullets(self, texts: Iterable[str], tone: Tone = "plain") -> None: ...

    @abc.abstractmethod
    def table(self, headers: Sequence[str], rows: Iterable[Sequence[Cell] | Banner]) -> None:
        """Columns of numbers align right. Put long names last. With no headers there is no header row."""


def show(screen: Screen, result: Document) -> None:
    """Any result, by the view that has its command's name."""
    importlib.import_module(f"{__package__}.{result.__struct_config__.tag}").show(screen, result)


def toned(tone: Tone, cells: Iterable[Value]) -> list[Cell]:
    """A whole row in one tone."""
    return [Styled(cell, tone) for cell in cells]


def text_of(cell: Cell) -> str:
    value = cell.value if isinstance(cell, Styled) else cell
    return printable(value) if isinstance(value, str) else number(value)


def tone_of(cell: Cell) -> Tone:
    return cell.tone if isinstance(cell, Styled) else "plain"
