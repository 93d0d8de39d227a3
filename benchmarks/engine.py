"""`kernel.run` beside the same computation in scalar C on one core, and on all cores beside one. Needs gcc and nvcc.

usage: python benchmarks/engine.py [one | all]
"""

import ctypes
import os
import subprocess
import sys
import tempfile
import timeit
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

import warpcount

HERE = Path(__file__).parent
CUBINS = HERE.parent / "tests" / "hardware" / "cubins"
FILES = {
    "matmul_naive": CUBINS / "basics.cubin",
    "matmul_tiled": CUBINS / "basics.cubin",
    "vecadd": CUBINS / "basics.cubin",
    "mandelbrot": CUBINS / "control.cubin",
}
RANDOM = np.random.default_rng(0)


def best_times(*jobs, rounds=5):
    """The jobs take turns, so that a busy moment slows them alike. A turn is two runs, to warm the CPU's caches."""
    times = [[] for _ in jobs]
    for _ in range(rounds):
        for job, own in zip(jobs, times, strict=True):
            own += timeit.repeat(job, number=1, repeat=2)
    return [min(own) for own in times]


def launch(name, grid, block, args):
    return partial(warpcount.load(FILES.get(name, HERE / "engine.cu")).kernel(name).run, grid, block, args)


def matrices(n):
    return [RANDOM.random(n * n, "f4") for _ in range(3)]


def product(name, n):
    return launch(name, (n // 16, n // 16), (16, 16), [*matrices(n), n])


def tensor_product(n, mean):
    """The factors are uniform over a range of 1."""
    a, b, c = (matrix + np.float32(mean - 0.5) for matrix in matrices(n))
    return launch("wmma_product", (n // 32, n // 128), (32, 4), [a.astype("f2"), b.astype("f2"), c, n])


def mandelbrot(side):
    return launch("mandelbrot", (side // 16, side // 8), (16, 8), [np.zeros(side * side, "i4"), side, side, 300])


def scalar_c():
    with tempfile.TemporaryDirectory() as folder:
        built = Path(folder) / "scalar.so"
        flags = ["-O2", "-fno-tree-vectorize", "-shared", "-fPIC"]
        subprocess.run(["gcc", *flags, HERE / "scalar.c", "-o", built], check=True)
        return ctypes.CDLL(str(built))


def one_core():
    scalar, image = scalar_c(), np.zeros(1024 * 1024, "i4")

    def product_in_c(n):
        return partial(scalar.matmul_naive, *(matrix.ctypes for matrix in matrices(n)), n)

    rows = [
        ("matmul_naive", product("matmul_naive", 480), product_in_c(480)),
        ("matmul_tiled", product("matmul_tiled", 480), product_in_c(480)),
        ("mandelbrot", mandelbrot(1024), partial(scalar.mandelbrot, image.ctypes, 1024, 1024, 300)),
        ("wmma_product, positive", tensor_product(640, 0.5), product_in_c(640)),
        ("wmma_product, either sign", tensor_product(640, 0), product_in_c(640)),
    ]
    print(f"{'kernel':26}{'C ms':>8}{'engine ms':>11}{'engine / C':>12}{'M warp instr/s':>16}")
    for name, run, in_c in rows:
        executed = run().metrics["smsp__inst_executed.sum"]
        c, ours = best_times(in_c, partial(run, threads=1))
        print(f"{name:26}{1e3 * c:8.0f}{1e3 * ours:11.0f}{ours / c:12.2f}{executed / ours / 1e6:16.0f}", flush=True)


def large_launches():
    yield "matmul_tiled", product("matmul_tiled", 2080)
    yield "mandelbrot", mandelbrot(8192)
    yield "wmma_product", tensor_product(2688, 0.5)
    n = 1 << 27
    values = RANDOM.random(n, "f4")
    yield "vecadd", launch("vecadd", n // 256, 256, [values, values, np.ones(n, "f4"), n])
    yield "collatz_in_place", launch("collatz_in_place", 16384, 256, [RANDOM.integers(0, 1000, 1 << 22, "u4")])
    yield "sum_by_float_atomics", launch("sum_by_float_atomics", 16384, 256, [values, np.zeros(1, "f4"), n])
    sums, tickets = np.zeros(16385, "f4"), np.zeros(1, "u4")
    yield "sum_in_last_block", launch("sum_in_last_block", 16384, 256, [values, sums, tickets, n])


def scalar_c_on(threads):
    """Sixty-four images, which shows what the machine's cores can gain at best."""
    draw, images = scalar_c().mandelbrot, np.ones((64, 400 * 400), "i4")

    def run(threads=threads):
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(lambda image: draw(image.ctypes, 400, 400, 300), images))

    return run


def all_cores():
    cores = len(os.sched_getaffinity(0))
    print(f"{'kernel':26}{'1 core ms':>11}{f'{cores} cores ms':>14}{'gain':>7}")
    for name, run in chain([("scalar C", scalar_c_on(cores))], large_launches()):
        (every,), (one,) = best_times(run, rounds=3), best_times(partial(run, threads=1), rounds=1)
        print(f"{name:26}{1e3 * one:11.0f}{1e3 * every:14.0f}{one / every:7.1f}", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["one", "all"]:
        {"one": one_core, "all": all_cores}[part]()
