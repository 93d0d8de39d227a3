"""A softmax in CuPy, with an NVTX range around each half."""

import cupy as cp
import numpy as np
from cupy.cuda import nvtx

x = cp.asarray(np.random.default_rng(0).standard_normal((64, 256), dtype="f4"))
nvtx.RangePush("exponentials")
e = cp.exp(x - x.max(axis=1, keepdims=True))
nvtx.RangePop()
nvtx.RangePush("normalise")
y = e / e.sum(axis=1, keepdims=True)
nvtx.RangePop()
print(f"{float(y.get().sum()):.1f}")
