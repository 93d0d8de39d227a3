import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warpcount import InputError
from warpcount.cli.arguments import parse_argument
from warpcount.cli.launch import LaunchOptions, dimensions
from warpcount.cli.sweep import Sweep


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("256", (256, 1, 1)),
        ("16,16", (16, 16, 1)),
        ("16x16", (16, 16, 1)),
        ("10 X 20 x 30", (10, 20, 30)),
        ("(4, 2, 1)", (4, 2, 1)),
        ("0x20", (32, 1, 1)),
        ("ceil(n/16),ceil(n/16)", (7, 7, 1)),
        ("ceil(n/16)xmax(n,2)", (7, 100, 1)),
        ("(n+31)//32", (4, 1, 1)),
        ("2^10+1", (1025, 1, 1)),
        ("1<<20", (2**20, 1, 1)),
        ("1e6", (10**6, 1, 1)),
    ],
)
def test_dimensions(text, expected):
    assert dimensions("--grid", text, {"n": 100}) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0", "the least is 1"),
        ("1,2,3,4", "two or three"),
        ("n/16", "ceil"),
        ("m", "--sweep m="),
        ("1/0", "divides by zero"),
        ("9**9**9", "too large"),
        ("1<<99999999999", "too large"),
        ("", "expected a number"),
        ("1,024", "expected a number"),
        ("n.bit_length()", "expected a number"),
        ("print(1)", "expected a number"),
        ("(-1)**0.5", "expected a number"),
        ("(" * 1000, "at most 400"),
    ],
)
def test_bad_dimensions(text, message):
    with pytest.raises(InputError, match=message):
        dimensions("--grid", text, {"n": 100})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("_", None),
        ("1024", 1024),
        ("-1", -1),
        ("0xffffffffffffffff", 2**64 - 1),
        ("n*n", 9),
        ("true", 1),
        ("2.5", 2.5),
        ("1e-3", 0.001),
        ("f32:2.5", np.float32(2.5)),
        ("f64:1/n", np.float64(1 / 3)),
        ("f32:-inf", np.float32("-inf")),
        ("u8:255", np.uint8(255)),
        ("{i8:1, f64:2.5, i32:max(n,2)}", struct.pack("<b7xdi4x", 1, 2.5, 3)),
    ],
)
def test_values(text, expected):
    value = parse_argument(text, {"n": 3})
    assert (value, type(value)) == (expected, type(expected))


def test_buffers():
    zeros, filled = parse_argument("i32[n,4]", {"n": 3}), parse_argument("f16[2]=1.5", {})
    assert (zeros.dtype, zeros.tolist()) == (np.int32, [0] * 12)
    assert parse_argument("bf16[2]=range(1,0.5)", {}).view(np.uint16).tolist() == [0x3F80, 0x3FC0]
    assert (filled.dtype, filled.tolist()) == (np.float16, [1.5, 1.5])


def test_random_fills_repeat_and_differ_between_arguments():
    options = LaunchOptions("1", "1", None, ("f32[n]=normal", "f32[n]=normal", "f64[n]=normal(5, 1/10)"))
    (first, second, shifted), (shorter, *_) = options.values({"n": 300_000}), options.values({"n": 2})
    assert shorter.tolist() == first[:2].tolist() == pytest.approx([1.7640524, 0.4001572])
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.01
    assert [first.mean(), first.std(), shifted.mean(), shifted.std()] == pytest.approx([0, 1, 5, 0.1], abs=0.01)


@pytest.mark.parametrize(
    ("text", "least", "most"),
    [
        ("f16[50000]=uniform(1,2)", 1, 2 - 2**-10),
        ("i32[1000]=uniform(-n,n)", -3, 2),
        ("u8[9000]=uniform(0,256)", 0, 255),
        ("i8[1000]=normal(0,500)", -128, 127),
        ("i32[300000]=range", 0, 299_999),
        ("i64[4]=range(2**62+1,-n)", 2**62 - 8, 2**62 + 1),
        ("f32[5]=range(-1,0.5)", -1, 1),
    ],
)
def test_a_fill_reaches_its_bounds_and_keeps_to_them(text, least, most):
    values = parse_argument(text, {"n": 3}).tolist()
    assert (min(values), max(values)) == (least, most)


@pytest.mark.parametrize("saved", [np.arange(6, dtype=">i4").reshape(2, 3), np.arange(6.0).reshape(2, 3).T, np.ones(0)])
def test_a_saved_array_arrives_in_the_layout_that_a_kernel_reads(tmp_path, saved):
    np.save(tmp_path / "data.npy", saved)
    array = parse_argument(str(tmp_path / "data.npy"), {})
    assert array.tolist() == saved.tolist()
    assert array.dtype.isnative and array.flags.c_contiguous


@pytest.mark.parametrize("length", [0, 5, 40, 130])
def test_a_cut_array_is_called_damaged(tmp_path, length):
    path = tmp_path / "data.npy"
    np.save(path, np.arange(100))
    path.write_bytes(path.read_bytes()[:length])
    with pytest.raises(InputError, match="damaged"):
        parse_argument(str(path), {})


def test_an_array_of_objects_is_refused(tmp_path):
    np.save(tmp_path / "data.npy", np.array([{}], object))
    with pytest.raises(InputError, match="of numbers"):
        parse_argument(str(tmp_path / "data.npy"), {})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("i33[4]", "The types are"),
        ("i32[4", "looks like"),
        ("data.bin", "looks like"),
        ("missing.npy", "No such file"),
        ("1e6", "Say which"),
        ("u8:256", "does not fit"),
        ("f16:1e9", "does not fit"),
        ("i32:2.5", "whole number"),
        ("i32[-1]", "too small"),
        ("f64[2**70]", "Give _"),
        ("f32[4]=random", "A fill is"),
        ("f32[4]=uniform(1)", "two numbers or none"),
        ("f32[4]=uniform(2,1)", "must be less"),
        ("f32[4]=normal(0,-1)", "cannot be negative"),
        ("f16[4]=uniform(0,1e9)", "do not fit"),
        ("u8[257]=range", "do not fit"),
        ("i32[4]=uniform", "wider ones"),
        ("i32[4]=range(0,0.5)", "whole numbers"),
        ("f64[2**70]=normal", "Give _"),
        ("{1,2}", "needs a type"),
    ],
)
def test_bad_arguments(text, message):
    with pytest.raises(InputError, match=message):
        parse_argument(text, {})


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.lists(st.sampled_from([*"0129n_.,:=+-*/%^()[]{}xe \0é", "<<", "i32", "f16", "log2", "max"]), max_size=7))
def test_any_text_is_a_value_or_a_message_that_quotes_it(parts):
    text = "".join(parts)
    for parse in (parse_argument, lambda *given: dimensions("--grid", *given)):
        try:
            parse(text, {"n": 3})
        except InputError as error:
            assert text in str(error)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("n=512,256,512", [256, 512]),
        ("n=256,512,...,2048", [256, 512, 1024, 2048]),
        ("n=256,512,768,...,1024", [256, 512, 768, 1024]),
        ("n=100,200,...,500", [100, 200, 300, 400, 500]),
        ("n=0,5,...,10", [0, 5, 10]),
        ("n=2^10,2^20", [1024, 2**20]),
    ],
)
def test_sweep_values(text, values):
    assert Sweep.parse(text) == Sweep("n", values)


@pytest.mark.parametrize(
    "text", ["256,512", "n=", "n=1,2,...", "n=2,1,...,0", "n=2,5,...,7", "n=1,2,...,10**12", "_=1"]
)
def test_bad_sweeps(text):
    with pytest.raises(InputError, match="--sweep"):
        Sweep.parse(text)
