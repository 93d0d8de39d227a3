"""The cells of reports: figures that align, places that link, and text made safe."""

import zlib

from warpcount.results.words import duration, figure


class Figure(str):
    """Text that a table aligns as a number."""


class Place(str):
    """Text about one instruction. On a page, its row leads to that instruction."""

    address: int

    def __new__(cls, text: str, address: int) -> "Place":
        place = super().__new__(cls, printable(text))
        place.address = address
        return place


class KernelName(str):
    """Text about one kernel. On a page, it leads to the kernel with that key, and there to the address."""

    key: int
    address: int | None

    def __new__(cls, text: str, key: int, address: int | None = None) -> "KernelName":
        name = super().__new__(cls, printable(text))
        name.key, name.address = key, address
        return name


def kernel_key(*identity: str | int | None) -> int:
    """Names can be thousands of letters long, and a page has them in thousands of rows."""
    return zlib.crc32(ascii(identity).encode())


def printable(text: str) -> str:
    """One line with no control characters, so that nobody's text can steer a terminal."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text.expandtabs(4))


def number(value: float | None) -> Figure:
    """`1,024`, `2.5`, or `-` for a figure that is not known."""
    return Figure("-" if value is None else figure(value))


def signed(value: int) -> Figure:
    return Figure(f"{value:+,}" if value else "0")


def percent(part: float | None, whole: float | None) -> Figure:
    """A share that is never rounded to nothing or to everything."""
    if part is None or not whole:
        return Figure("-")
    share = 100 * part / whole
    if 0 < share < 0.05:
        return Figure("<0.1%")
    if 99.95 <= share < 100:
        return Figure(">99.9%")
    return Figure(f"{share:,.1f}%")


def growth(old: float | None, new: float | None) -> Figure:
    if not old or new is None:
        return Figure("-")
    share = 100 * (new - old) / old
    return Figure("0%" if not share else f"{share:+,.1f}%" if abs(share) >= 0.1 else f"{share:+.1g}%")


def byte_size(size: int | None) -> Figure:
    if size is None:
        return Figure("-")
    for unit, scale in (("GiB", 2**30), ("MiB", 2**20), ("KiB", 2**10)):
        if size >= scale:
            return Figure(f"{size / scale:,.1f} {unit}")
    return Figure(f"{size} B")


def nanoseconds(value: float | None) -> Figure:
    return Figure("-" if value is None else duration(value / 1e9))


def address(value: int) -> Place:
    return Place(f"{value:04x}", value)


def span(first: int, last: int) -> Place:
    return Place(f"{first:04x}-{last:04x}", first)
