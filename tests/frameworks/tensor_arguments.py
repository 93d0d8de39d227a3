"""CPU tensors as the arguments of kernels that Triton compiled. It fails if a result is wrong."""

import torch
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

import warpcount


@triton.jit
def scale(x, y, stride, factor, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at * stride) * factor)


@triton.jit
def double_tiles(x, n, BLOCK: tl.constexpr):
    tiles = tl.make_tensor_descriptor(x, [n, n], [n, 1], [BLOCK, BLOCK])
    corner = [tl.program_id(0) * BLOCK, tl.program_id(1) * BLOCK]
    tiles.store(corner, tiles.load(corner) * 2)


def compiled(function, block, **types):
    source = ASTSource(function, {**types, "BLOCK": "constexpr"}, {"BLOCK": block})
    return warpcount.load(triton.compile(source, GPUTarget("cuda", 90, 32))).kernel()


torch.manual_seed(0)
for dtype, name in ((torch.float32, "*fp32"), (torch.bfloat16, "*bf16")):
    kernel = compiled(scale, 128, x=name, y=name, stride="i32", factor="fp32")
    column, out = torch.randn(256, 3, dtype=dtype, requires_grad=True)[:, 1], torch.zeros(256, dtype=dtype)
    ran = kernel.run(2, args=[column, out, column.stride(0), 2, 128])
    assert torch.equal(out, column * 2)
    unknown = torch.empty(256, dtype=dtype, device="meta")
    assert kernel.count(2, args=[unknown, unknown, 3, 2.0]).metrics == ran.metrics

square = torch.randn(64, 64)
wanted = square * 2
compiled(double_tiles, 32, x="*fp32", n="i32").run((2, 2), args=[square, 64])
assert torch.equal(square, wanted)
