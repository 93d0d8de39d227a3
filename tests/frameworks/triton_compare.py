"""Triton functions and autotuners compared with no GPU. It fails if a comparison is wrong."""

import numpy as np
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import warpcount


def fitting(configs, arguments, **keywords):
    return [config for config in configs if config.kwargs["BLOCK"] <= 4 * arguments["n"]]


@triton.autotune(
    [triton.Config({"BLOCK": size}) for size in (128, 512, 100, 1 << 16)],
    key=["n"],
    prune_configs_by={"early_config_prune": fitting},
)
@triton.heuristics({"IS_EVEN": lambda meta: meta["n"] % meta["BLOCK"] == 0})
@triton.jit
def roots(x, y, n, BLOCK: tl.constexpr, IS_EVEN: tl.constexpr, SHIFT: tl.constexpr = 0):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = (at < n) | IS_EVEN
    tl.store(y + at, tl.sqrt_rn(tl.load(x + at, inside)) + SHIFT, inside)


def set_tiles(arguments):
    arguments["tiles"].block_shape = [arguments["BLOCK"]] * 2


@triton.autotune([triton.Config({"BLOCK": size}, pre_hook=set_tiles) for size in (32, 64)], key=[])
@triton.jit
def doubled(tiles, BLOCK: tl.constexpr):
    corner = [tl.program_id(0) * BLOCK, tl.program_id(1) * BLOCK]
    tiles.store(corner, tiles.load(corner) * 2)


def blocks(meta):
    return (triton.cdiv(meta["n"], meta["BLOCK"]),)


def outcomes(result):
    return {one.name: one.failure or one.outputs.agreement for one in result.variants}


torch.manual_seed(0)
x, y = torch.rand(1152), torch.zeros(1152)
tuned = warpcount.compare(roots, blocks, args=[x, y, 1152])
assert outcomes(tuned) == {"BLOCK=128": "reference", "BLOCK=512": "identical", "BLOCK=100": "build"}, tuned
assert "power of 2" in tuned.failed[0].error and not y.any()

unknown = torch.empty(1152, device="meta")
assumed = warpcount.compare(roots, blocks, args=[unknown, unknown, 1152])
assert (assumed.best.executed, assumed.best.certainty) == (tuned.best.executed, "approximate"), assumed

arrays = [x.numpy(), np.zeros(1152, "f4"), 1152]
varied = warpcount.compare(roots.fn, blocks, args=arrays, constants={"BLOCK": 256}, vary={"SHIFT": [0, 1]})
assert outcomes(varied) == {"SHIFT=0": "reference", "SHIFT=1": "different"}, varied

tiles = TensorDescriptor.from_tensor(torch.randn(128, 128), [1, 1])
copied = warpcount.compare(doubled, lambda meta: (128 // meta["BLOCK"],) * 2, args=[tiles])
assert outcomes(copied) == {"BLOCK=32": "reference", "BLOCK=64": "identical"}, copied
assert not any(one.outputs.detail for one in copied.variants)
