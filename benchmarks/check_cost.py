"""What `check` costs beside `run`, in CPU time with warm caches.

usage: python benchmarks/check_cost.py [WORKLOAD...], or -- and any program with its arguments
"""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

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


if __name__ == "__main__":
    if sys.argv[1:2] == ["--"]:
        compare(" ".join(sys.argv[2:]), *sys.argv[2:])
    else:
        for workload in sys.argv[1:] or WORKLOADS:
            compare(workload, SOURCE, "--", workload)
