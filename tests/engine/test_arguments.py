import re
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from engine.random_kernels import listing

import warpcount
from warpcount import InputError
from warpcount.code.signature import parameter_types

TOTAL = "smsp__inst_executed.sum"
ROOT = Path(__file__).parents[2]
CUBIN = ROOT / "tests" / "hardware" / "cubins" / "basics.cubin"


@pytest.mark.parametrize(
    ("file", "arch", "total"),
    [("increment.cu", "sm_86", 352), ("increment.cu", "sm_90", 384), ("increment.sm_86.sass", None, 352)],
)
def test_count_leaves_the_array_and_run_changes_it(file, arch, total):
    kernel, values = warpcount.load(ROOT / "examples" / file, arch).kernel(), np.arange(1024, dtype=np.int32)
    for execute in (False, True):
        counted = kernel.count(1, 1024, [values, np.int32(1024)], execute=execute)
        assert (counted.metrics[TOTAL], counted.certainty, counted.accesses_checked) == (total, "exact", execute)
    assert values.tolist() == list(range(1024))
    assert kernel.run(1, 1024, [values, 1024]).instructions == counted.instructions
    assert values.tolist() == list(range(1, 1025))


def test_a_listing_lays_arguments_out_by_their_types(assemble):
    lines = ["LDC R2, c[0x0][0x210]", "LDC.64 R4, c[0x0][0x218]", "STG.E desc[UR4][R4.64], R2", "EXIT"]
    out = np.zeros(1, np.float32)
    assemble(lines).run(1, 1, [2.5, out])
    assert out[0] == 2.5
    with pytest.raises(InputError, match=r"c\[0x0\]\[0x218\].*more arguments"):
        assemble(lines).count(1, 1, [2.5])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("_Z1kfPKdmb", [("real", 4), ("pointer", 8), ("integer", 8), ("integer", 1)]),
        ("_Z1kIdEvT_4PairIifEPFviiE", [("real", 8), None, None]),
        ("_ZN12_GLOBAL__N_11kEt", [("integer", 2)]),
        ("_Z1kv", []),
        ("k", []),
    ],
)
def test_parameter_types_come_from_the_name(name, expected):
    assert [found and found[:2] for found in parameter_types(name)] == expected


def test_a_signature_sizes_and_converts_plain_numbers(tmp_path):
    lines = ["LDC R2, c[0x0][0x214]", "LDC.64 R4, c[0x0][0x218]", "STG.E desc[UR4][R4.64], R2", "EXIT"]
    (tmp_path / "k.sass").write_text(re.sub("Function : .*", "Function : _Z1kifPf", listing(lines, "sm_90")))
    kernel, out = warpcount.load(tmp_path / "k.sass").kernel(), np.zeros(1, np.float32)
    kernel.run(1, 1, [0, 2, out])
    assert out[0] == 2.0
    with pytest.raises(InputError, match="no real number as argument 0"):
        kernel.count(1, 1, [1.0, 2.0, out])


@pytest.mark.parametrize(
    ("text", "message"),
    [("/*0080*/ EXIT;", "starts at `EXIT` at 0x0080"), ("/*0000*/ MOV R1, RZ;", "stops after `MOV R1, RZ`")],
)
def test_part_of_a_kernel_is_not_counted(tmp_path, text, message):
    (tmp_path / "part.sass").write_text(text)
    with pytest.raises(InputError, match=message):
        warpcount.load(tmp_path / "part.sass", arch="sm_90").kernel().count(1, 32)


def test_a_struct_goes_by_value(kernel):
    span = np.zeros((), np.dtype([("data", "u8"), ("size", "i4"), ("step", "i2")], align=True))[()]
    few = kernel("fill_span").count(1, 64, [np.int8(1), span, 0.5]).metrics[TOTAL]
    span["size"] = 64
    result = kernel("fill_span").count(1, 64, [np.int8(1), span.tobytes(), 0.5])
    assert result.metrics[TOTAL] > few
    assert result.depends_on == (1,)


def test_views_behave_as_on_the_host(kernel):
    whole = np.arange(64, dtype=np.int32)
    kernel("shift").run(1, 1, [whole[4:], whole[5:]])
    kernel("shift").run(1, 4, [whole[:8:2], whole[56::2]])
    assert whole[5] == 5
    assert whole[56:].tolist() == [1, 57, 3, 59, 5, 61, 7, 63]


def test_a_read_only_array_is_never_written(kernel):
    frozen = np.zeros(32, np.int32)
    frozen.flags.writeable = False
    with pytest.raises(warpcount.KernelFault, match="Read-only"):
        kernel("shift").run(1, 32, [frozen, frozen])
    assert kernel("shift").count(1, 32, [frozen, frozen], execute=True).accesses_checked
    assert not frozen.any()


def test_variables_last_from_run_to_run_and_counts_leave_them(kernel):
    seen = np.zeros(1, np.int32)
    kernel("tally").run(1, 1, [seen])
    kernel("tally").count(1, 1, [seen], execute=True)
    kernel("tally").run(1, 1, [seen])
    assert seen[0] == 2


def test_printf(kernel):
    args = [np.frombuffer(b"lane\0", np.uint8), 3.14159]
    ran = kernel("greet").run(1, 2, args)
    assert ran.output == "lane -1  3.14 10000000000 a%\nlane 0  3.14 10000000000 a%\n"
    assert kernel("greet").count(1, 2, [None, None]).metrics[TOTAL] == ran.metrics[TOTAL]


def test_malloc(kernel):
    out = np.zeros(4, np.int32)
    ran = kernel("borrow").run(1, 4, [out, 5])
    assert out.tolist() == [10, 15, 20, 25]
    assert kernel("borrow").count(1, 4, [out, 5]).instructions == ran.instructions
    assert kernel("borrow").code.changes_driver_state and not kernel("draw_tickets").code.changes_driver_state


def test_a_compiled_triton_kernel_loads():
    compiled = SimpleNamespace(asm={"cubin": CUBIN.read_bytes()})
    assert warpcount.load(compiled).kernel("increment").count(1, 1024, [None, 1024]).metrics[TOTAL] == 384


@pytest.mark.parametrize(
    ("grid", "block", "args", "shared", "message"),
    [
        (1, 32, [None], 0, r"increment\(int\*, int\) takes 2 arguments, not 1"),
        (1, 32, [None, np.int64(1)], 0, "takes 4 bytes as argument 1, not 8 bytes"),
        (1, 32, [None, np.zeros(4)], 0, "takes 4 bytes as argument 1, not a buffer"),
        (1, 32, [None, 1 << 32], 0, "too few"),
        (1, 32, [[1, 2], 1], 0, "Argument 0 is a list"),
        (1, 1025, [None, 1], 0, "No GPU launches a block"),
        (1, (32, 32, 2), [None, 1], 0, "2,048 threads"),
        (0, 32, [None, 1], 0, "No GPU launches a grid"),
        ((1, 65536), 32, [None, 1], 0, "No GPU launches a grid"),
        (1.5, 32, [None, 1], 0, "whole number"),
        (1, 32, [None, 1], 1 << 20, "dynamic shared memory"),
    ],
)
def test_a_launch_that_does_not_fit_is_refused(grid, block, args, shared, message):
    with pytest.raises(InputError, match=message):
        warpcount.load(CUBIN).kernel("increment").count(grid, block, args, shared)


def test_old_code_is_not_executed():
    with pytest.raises(InputError, match=r"sm_52 is not executed.*static"):
        warpcount.load(ROOT / "examples" / "ffma.sm_52.sass").kernel().count(1, 32)
