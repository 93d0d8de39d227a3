"""The kinds of file that a result can be saved as."""

from pathlib import Path
from typing import IO, Literal

from warpcount.errors import InputError
from warpcount.garbage import uncollected
from warpcount.results.common import Document
from warpcount.results.documents import encode_result, json_pieces
from warpcount.storage import saving

Format = Literal["json", "csv", "html", "markdown", "callgrind", "sarif"]

SUFFIXES: dict[str, Format] = {
    ".json": "json",
    ".csv": "csv",
    ".html": "html",
    ".md": "markdown",
    ".callgrind": "callgrind",
    ".sarif": "sarif",
}


def format_of(path: Path) -> Format:
    if path.suffix.lower() in SUFFIXES:
        return SUFFIXES[path.suffix.lower()]
    if path.name.startswith("callgrind.out"):  # the name that KCachegrind looks for
        return "callgrind"
    raise InputError(f"Cannot tell what to write to {path}: end its name with one of {', '.join(SUFFIXES)}.")


def check_format(path: Path, command: object) -> None:
    if format_of(path) == "callgrind" and command not in ("count", "run"):
        raise InputError(f"Cannot write {path}: only `count` and `run` have callgrind's format.")
    if format_of(path) == "sarif" and command != "check":
        raise InputError(f"Cannot write {path}: only `check` has SARIF.")


def save(result: Document, path: Path) -> None:
    kind = format_of(path)
    check_format(path, result.__struct_config__.tag)
    with saving(path) as file:
        write(result, kind, file)


def write(result: Document, kind: Format, file: IO[bytes]) -> None:
    with uncollected():
        file.writelines(json_pieces(result) if kind == "json" else [render(result, kind)])


def render(result: Document, kind: Format) -> bytes:
    """Each writer is imported only when it is wanted: start-up time counts."""
    if kind == "json":
        return encode_result(result)
    if kind == "csv":
        from warpcount.report.spreadsheet import to_csv

        return to_csv(result).encode()
    if kind == "html":
        from warpcount.report.html.document import to_html

        return to_html(result).encode()
    if kind == "markdown":
        from warpcount.report.markdown import to_markdown

        return to_markdown(result).encode()
    if kind == "sarif":
        from warpcount.report.sarif import to_sarif

        return to_sarif(result).encode()
    from warpcount.report.callgrind import to_callgrind

    return to_callgrind(result).encode()
