"""What `run` costs: for each tiny launch, at ten times the launches, and on a large launch beside `kernel.run`."""

import os
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import warpcount

COMMAND = Path(sysconfig.get_path("scripts"), "warpcount")
SIDE = 768
SOURCE = r"""
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

__global__ void increment(int *values, int n) {
  if (threadIdx.x < n) values[threadIdx.x] += 1;
}

__global__ void multiply(const float *a, const float *b, float *c, int n) {
  int x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 16 + threadIdx.y;
  float sum = 0;
  for (int k = 0; k < n; ++k) sum += a[y * n + k] * b[k * n + x];
  c[y * n + x] = sum;
}

float *ones(int n) {
  float *device;
  cudaMalloc(&device, n * sizeof(float));
  cudaMemcpy(device, std::vector<float>(n, 1).data(), n * sizeof(float), cudaMemcpyHostToDevice);
  return device;
}

template <class Work> double seconds(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  cudaDeviceSynchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

int main(int, char **argv) {
  int n = atoi(argv[2]);
  if (argv[1][0] == 'l') {
    float *a = ones(n * n), *b = ones(n * n), *c = ones(n * n);
    for (int round = 0; round < 3; ++round, cudaMemset(c, 0, 4))  // a plain repeat would not be executed
      printf("%f\n", seconds([&] { multiply<<<dim3(n / 16, n / 16), dim3(16, 16)>>>(a, b, c, n); }));
    return 0;
  }
  if (argv[1][0] == 'a') {
    std::vector<int *> buffers(n);
    for (int *&buffer : buffers) buffer = (int *)ones(32);
    printf("%f\n", seconds([&] { for (int *buffer : buffers) increment<<<1, 32>>>(buffer, 32); }));
    return 0;
  }
  int *values = (int *)ones(1024), varied = argv[1][0] == 'v';
  increment<<<1, 32>>>(values, 32);
  printf("%f\n", seconds([&] {
    for (int launch = 0; launch < n; ++launch)
      varied ? increment<<<1 + launch % 7, 64>>>(values, launch % 61) : increment<<<1, 64>>>(values, launch % 64);
  }));
}
"""


class Cost(NamedTuple):
    timed: float
    """The least time that the program printed."""
    cpu: float
    """Of the whole command and the program."""
    mib: float


def run(source: Path, *arguments: object, options: tuple[str, ...] = ()) -> Cost:
    command = [COMMAND, "run", *options, source, "--", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=source.parent) as child:
        printed = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return Cost(min(map(float, printed.split())), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def tiny_launches(source: Path) -> None:
    run(source, "same", 1)  # fills the caches
    start_up = run(source, "same", 1).cpu
    for label, kind, launches, options in (
        ("launches with changing arguments", "same", 100_000, ()),
        ("such launches saved as JSON", "same", 2_000, ("-o", "counts.json")),
        ("launches with changing grids and arguments", "varied", 2_000, ()),
        ("launches, each with a live allocation of its own", "allocations", 2_000, ()),
    ):
        few, many = (run(source, kind, count, options=options) for count in (launches, 10 * launches))
        each, cpu_each = 1e6 * few.timed / launches, 1e6 * (few.cpu - start_up) / launches
        print(f"{launches:,} {label}: {each:.1f} us each ({cpu_each:.1f} us of CPU)")
        print(
            f"  ten times as many: {many.cpu / few.cpu:.1f}x the CPU time, {many.mib / few.mib:.2f}x the memory "
            f"({few.mib:.0f} to {many.mib:.0f} MiB)"
        )


def large_launch(source: Path) -> None:
    kernel = warpcount.load(source).kernel("multiply")
    arguments = [*(np.ones(SIDE * SIDE, np.float32) for _ in range(3)), np.int32(SIDE)]
    direct, in_program = [], []
    for _ in range(3):
        in_program.append(run(source, "large", SIDE).timed)
        for _ in range(3):
            started = time.perf_counter()
            kernel.run((SIDE // 16, SIDE // 16), (16, 16), arguments)
            direct.append(time.perf_counter() - started)
    print(f"a large launch: {min(in_program):.3f} s, {min(in_program) / min(direct):.2f}x the time of kernel.run")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program.cu")
        program.write_text(SOURCE)
        tiny_launches(program)
        large_launch(program)
