"""What `check` costs beside `run`, in CPU time with warm caches.

usage: python benchmarks/check_cost.py [WORKLOAD...], or -- and any program with its arguments
"""

import os
import subprocess
import sys
import sysconfig
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np

import warpcount

COMMAND = Path(sysconfig.get_path("scripts"), "warpcount")
SOURCE = Path(__file__).with_suffix(".cu")
WORKLOADS = ("saxpy", "stencil", "multiply", "reduce", "histogram", "steps")


def cpu_seconds(*arguments: object) -> float:
    with subprocess.Popen([COMMAND, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime


def compare(label: str, *program: object) -> None:
    commands = (["run"], ["check", "--suppress=leak"])
    run, check = (min(cpu_seconds(*command, *program) for _ in range(2)) for command in commands)
    print(f"{label}: run {run:.2f} s, check {check:.2f} s, {check / run:.1f}x", flush=True)


def compare_kernels() -> None:
    """Without start-up, and both on one thread."""
    module, count = warpcount.load(SOURCE), 1 << 22
    a, b, c = ((np.arange(count) % 251).astype("f4") for _ in range(3))
    for name, launch in {
        "saxpy": (count // 256, 256, [a, b]),
        "stencil": ((64, 256), (32, 8), [a, b, 2048]),
        "multiply": ((48, 48), (16, 16), [a, b, c, 768]),
        "reduce": (count // 256, 256, [a, b]),
        "histogram": (count // 4096, 256, [a, np.zeros(256, "i4")]),
    }.items():
        kernel = module.kernel(name)
        run, check = (
            min(timeit.repeat(partial(method, *launch), timer=time.process_time, repeat=3, number=1))
            for method in (partial(kernel.run, threads=1), kernel.check)
        )
        print(f"{name}, the launch alone: {check / run:.1f}x", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--"]:
        compare(" ".join(sys.argv[2:]), *sys.argv[2:])
    else:
        for workload in sys.argv[1:] or WORKLOADS:
            compare(workload, SOURCE, "--", workload)
        compare_kernels()
