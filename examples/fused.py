"""Compares two blocks of CuPy code from inside a program. Start it with `warpcount run python examples/fused.py`."""

import cupy as cp

import warpcount

x = cp.arange(4096, dtype="f4")
fused_relu = cp.ElementwiseKernel("float32 x", "float32 y", "y = max(x * 2 + 1, 0.0f)")

with warpcount.profile() as plain:
    cp.maximum(x * 2 + 1, 0)
with warpcount.profile() as fused:
    fused_relu(x)
print(len(plain.launches), len(fused.launches), fused.total < plain.total)
