"""A Triton kernel brings its block, its shared memory and its scratch pointers."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import warpcount
from warpcount import InputError

CUBIN = Path(__file__).parents[1] / "hardware" / "cubins" / "tl_softmax.cubin"
METADATA = {"num_warps": 4, "shared": 16, "num_ctas": 1, "global_scratch_size": 0, "profile_scratch_size": 0}
ON_AN_H100 = 4080


def total(result):
    return result.metrics["smsp__inst_executed.sum"]


def cached(folder, **metadata):
    (folder / "tl_softmax.json").write_text(json.dumps(metadata))
    return warpcount.load(shutil.copy(CUBIN, folder)).kernel()


def test_a_kernel_from_the_cache_needs_only_its_grid_and_its_own_arguments(tmp_path):
    rows, out = np.random.RandomState(0).normal(size=(5, 781)).astype("f4"), np.zeros((5, 781), "f4")
    result = cached(tmp_path, **METADATA).run(5, args=[rows, out, 781])
    assert (total(result), result.block, result.shared) == (ON_AN_H100, (128, 1, 1), 16)
    assert out == pytest.approx(np.exp(rows) / np.exp(rows).sum(1, keepdims=True), rel=1e-5)


def test_metadata_that_names_no_scratch_memory_is_enough_for_a_count(tmp_path):
    assert total(cached(tmp_path, num_warps=4, shared=16).count(5, args=[None, None, 781])) == ON_AN_H100


@pytest.mark.parametrize("last", [[], [1024, True], [np.uint64(0), np.uint64(0)]])
def test_a_compiled_kernel_takes_its_constexprs_or_its_scratch_pointers_or_neither(last):
    signature = {"x": "*fp32", "y": "*fp32", "n": "i32", "BLOCK": "constexpr", "STABLE": "constexpr"}
    source = SimpleNamespace(signature=signature, constants={(3,): 1024, (4,): True})
    compiled = SimpleNamespace(asm={"cubin": CUBIN.read_bytes()}, metadata=SimpleNamespace(**METADATA), src=source)
    assert total(warpcount.load(compiled).kernel().count(5, args=[None, None, 781, *last])) == ON_AN_H100


def test_mistakes(tmp_path):
    with pytest.raises(InputError, match="takes 3 arguments, not 2"):
        cached(tmp_path, **METADATA).count(5, args=[None, None])
    with pytest.raises(InputError, match="not a possible size"):
        cached(tmp_path, **METADATA | {"global_scratch_size": "8"})
    with pytest.raises(InputError, match="needs a block"):
        warpcount.load(CUBIN).kernel().count(5, args=[None, None, 781, 0, 0])
