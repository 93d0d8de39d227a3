"""Time and memory of each report at ten times the rows."""

import io
import os
import sys
import time
import timeit
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

from warpcount.report.formats import Format, write
from warpcount.report.terminal import count
from warpcount.report.terminal.console import Terminal
from warpcount.results.common import Document

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from report import made_up  # noqa: E402


def cost(work: Callable[[], object]) -> tuple[float, int]:
    seconds = min(timeit.repeat(work, "gc.enable()", time.process_time, repeat=3, number=1))
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak


def growth(name: str, report: Callable[..., object], small: object, large: object) -> None:
    report(small)  # imports
    (time_1, memory_1), (time_10, memory_10) = cost(partial(report, small)), cost(partial(report, large))
    print(f"{name:36} {time_10:5.2f} s; {time_10 / time_1:4.1f}x the time, {memory_10 / memory_1:4.1f}x the memory")


def discard(result: Document, kind: Format) -> None:
    with open(os.devnull, "wb") as file:
        write(result, kind, file)


def main() -> None:
    launches = made_up.launch(10_000), made_up.launch(100_000)
    growth("100,000 instructions, terminal", lambda result: count.show(Terminal(io.StringIO()), result), *launches)
    for kind in ("json", "csv", "callgrind", "html"):
        growth(f"100,000 instructions, {kind}", partial(discard, kind=kind), *launches)
    growth("5,000 kernels, html", partial(discard, kind="html"), made_up.library(500), made_up.library(5000))


if __name__ == "__main__":
    main()
