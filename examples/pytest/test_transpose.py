"""A test that needs no GPU and no framework. Those that use PyTorch, Triton or CuPy are gated in the same way."""

import os
from pathlib import Path

import numpy as np

import warpcount

SOURCE = Path(__file__).parents[1] / "transpose.cu"


def test_tiled():
    kernel = warpcount.load(SOURCE, flags=[f"-DPAD={os.environ.get('PAD', 1)}"]).kernel("tiled")
    matrix = np.arange(64 * 64, dtype=np.float32).reshape(64, 64)
    transposed = np.zeros_like(matrix)
    kernel.run((2, 2), (32, 8), [matrix, transposed, 64], memory=True)
    assert (transposed == matrix.T).all()
