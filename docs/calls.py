"""Writes calls.md from the table of calls: python docs/calls.py"""

from pathlib import Path

from warpcount.host.calls import handled, plain_name
from warpcount.native.layout.standins import STANDINS, Standin, entries

PAGE = Path(__file__).parent / "reference/calls.md"
TITLES = {
    "runtime": "The runtime",
    "driver": "The driver",
    "nvml": "NVML",
    "cublas": "cuBLAS",
    "cublaslt": "cuBLASLt",
    "cufft": "cuFFT",
    "curand": "cuRAND",
    "cudnn": "cuDNN",
}
INTRODUCTION = """\
# Supported calls

The functions that a program can call under [`run`](run.md). `python docs/calls.py` writes this page from the code.

Any other stops the program with its name and status 2. So does an option of a listed one that is not supported.
The forms for a per-thread default stream (`_ptsz`, `_ptds`) go with their plain names.
"""


def section(standin: Standin) -> list[str]:
    every = [entry for release in standin.releases for entry in entries(standin, release).values()]
    names = {plain_name(entry.name) for entry in every if not entry.name.startswith("__")}
    supported = names & {plain_name(entry.name) for entry in every if entry.is_in_c or handled(entry)}
    supported.discard("cuGetExportTable")  # it only says why NVIDIA's own code cannot go on
    files = " and ".join(f"`{standin.file(release)}`" for release in standin.releases)
    summary = f"{len(supported)} of the {len(names)} functions of {files}."
    return [f"## {TITLES[standin.name]}", "", summary, "", ", ".join(sorted(supported)), ""]


def page() -> str:
    return "\n".join([INTRODUCTION, *(line for standin in STANDINS for line in section(standin))])


if __name__ == "__main__":
    PAGE.write_text(page())
