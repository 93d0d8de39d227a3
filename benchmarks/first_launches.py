"""What a user waits for before anything is cached: a Thrust program, a long kernel, PyTorch and a whole library.

python benchmarks/first_launches.py
python benchmarks/first_launches.py pytorch PYTHON        PYTHON has tests/frameworks/requirements.txt
python benchmarks/first_launches.py library libcurand.so  cuobjdump and nvdisasm must be on the PATH
python benchmarks/first_launches.py static libcurand.so OTHER   OTHER is the command of another release of warpcount
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from warpcount.toolchain.tools import require

COMMAND = Path(sysconfig.get_path("scripts"), "warpcount")
TORCH_OPS = Path(__file__).resolve().parents[1] / "tests" / "frameworks" / "torch_ops.py"
THRUST = r"""
#include <thrust/device_vector.h>
#include <thrust/scan.h>
#include <thrust/sort.h>
#include <thrust/tabulate.h>

struct Hash {
  __device__ int operator()(int index) const { return index * 40503u % 4093; }
};

int main() {
  thrust::device_vector<int> keys(50000);
  thrust::tabulate(keys.begin(), keys.end(), Hash());
  int sum = thrust::reduce(keys.begin(), keys.end());
  thrust::sort(keys.begin(), keys.end());
  thrust::inclusive_scan(keys.begin(), keys.end(), keys.begin());
  return keys.back() != sum;
}
"""
LONG_KERNEL = r"""
// In pieces, because nvcc does not unroll one loop this far.
template <int Pieces> __device__ __forceinline__ void stir(unsigned &a, unsigned &b) {
  if constexpr (Pieces > 1) stir<Pieces - 1>(a, b);
#pragma unroll
  for (int i = 500 * Pieces; i < 500 * Pieces + 500; ++i) {
    a = a * 2654435761u + b + i;
    b ^= a >> (i % 13 + 1);
  }
}

__global__ void long_kernel(unsigned *values) {
  unsigned a = values[threadIdx.x], b = blockIdx.x;
  stir<30>(a, b);
  values[threadIdx.x] = b;
}
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """With those of the programs that it started."""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s ({self.cpu_seconds:.2f} s of CPU)"


def timed(*command: object, cache: Path) -> Cost:
    started, environment = time.perf_counter(), os.environ | {"WARPCOUNT_CACHE": str(cache)}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet, env=environment) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{' '.join(map(str, command))} failed")
    return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime)


def report(label: str, folder: Path, arguments: list[object], peer: list[object] | None = None) -> None:
    cache = Path(tempfile.mkdtemp(dir=folder))
    theirs = min(timed(*peer, cache=Path(tempfile.mkdtemp(dir=folder))) for _ in range(2)) if peer else None
    print(label + (f", beside `{Path(str(peer[0])).name}` at {theirs}" if peer else ""))
    for state in ("empty", "warm"):
        ours = timed(COMMAND, *arguments, cache=cache)
        print(f"  {state} cache: {ours}" + (f", {ours.seconds / theirs.seconds:.2f} times as long" if theirs else ""))


def built(folder: Path, name: str, source: str, *flags: str) -> Path:
    (folder / f"{name}.cu").write_text(source)
    subprocess.run(["nvcc", "-arch=sm_90", *flags, f"{name}.cu", "-o", name], cwd=folder, check=True)
    return folder / name


def programs(folder: Path) -> None:
    report("a Thrust program", folder, ["run", built(folder, "thrust", THRUST)])
    cubin = built(folder, "long.cubin", LONG_KERNEL, "-cubin")
    count = ["count", cubin, "--grid", 2, "--block", 64, "--arg", "u32[64]", "--execute", "--json"]
    report("a kernel of 60,000 instructions", folder, count, [require("nvdisasm").path, "-c", cubin])


def pytorch(folder: Path, python: str) -> None:
    report("PyTorch's eager kernels", folder, ["run", python, "--", TORCH_OPS], [python, "-c", "import torch"])


def library(folder: Path, path: str) -> None:
    peer = ["cuobjdump", "-sass", "-arch", "sm_90", path]
    report("issue on a library", folder, ["issue", path, "--arch", "sm_90", "--json"], peer)


def static(folder: Path, path: str, other: str) -> None:
    for label, options in (("static on every architecture of a library", []), ("the same as JSON", ["--json"])):
        report(label, folder, ["static", path, *options], [other, "static", path, *options])


if __name__ == "__main__":
    name, *given = sys.argv[1:] or ["programs"]
    with tempfile.TemporaryDirectory() as scratch:
        {"programs": programs, "pytorch": pytorch, "library": library, "static": static}[name](Path(scratch), *given)
