"""From the text of one `--arg` to the value that `Kernel.count` takes."""

import contextlib
import math
import re
from typing import Any

import numpy as np

from warpcount.api.tensor_maps import TensorMap
from warpcount.api.tensors import BFLOAT16
from warpcount.cli.expressions import FUNCTIONS, Variables, evaluate, evaluate_list, whole
from warpcount.cli.fills import FILLS, filled, is_fill
from warpcount.engine.inputs.limits import check_addressable, check_fits
from warpcount.engine.inputs.memory import lazy_filled, lazy_zeros
from warpcount.errors import InputError
from warpcount.patterns import regex

TYPES = {
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
}
FORMS = "1024, f32:2.5, 'i32[1024]', 'f32[1024]=1', 'f32[1024]=normal', '{i32:4,f32:0.5}', data.npy or _"

_BUFFER = regex(r"(\w+)\[([^\]]*)\](?:=(.*))?")
_SCALAR = regex(r"(\w+):(.*)")
_FLOAT = regex(r"[-+]?((\d+\.\d*|\.\d+)(e[-+]?\d+)?|\d+e-\d+)", re.IGNORECASE)


def parse_argument(text: str, variables: Variables, where: str = "", seed: int = 0) -> Any:
    """`seed` is that of a random fill."""
    where = where or f"--arg {text}"
    text = text.strip()
    if text == "_":
        return None
    if text.startswith("map(") and text.endswith(")"):
        return _tensor_map(where, text[4:-1], variables, seed)
    if text.lower().endswith(".npy"):
        return _load(text)
    if text.startswith("{") and text.endswith("}"):
        return _struct(where, text[1:-1], variables)
    if match := _BUFFER.fullmatch(text):
        if match[1] == "bf16":
            return _bfloat16(where, _buffer(where, TYPES["f32"], match[2], match[3], variables, seed), match[3])
        return _buffer(where, _type(where, match[1]), match[2], match[3], variables, seed)
    if match := _SCALAR.fullmatch(text):
        return _scalar(where, _type(where, match[1]), match[2], variables)
    if _FLOAT.fullmatch(text):
        return float(text)
    if re.fullmatch(r"[-+]?\d+[eE]\+?\d+", text):
        raise InputError(f"{where}: this could be an integer or a real number. Say which: i32:{text} or f32:{text}.")
    if text in ("true", "false"):
        return int(text == "true")
    if re.search(r"[\[\]{}:]|\.[A-Za-z]|^$", text):
        raise InputError(f"{where}: an argument looks like {FORMS}.")
    return whole(where, text, variables)


def _type(where: str, name: str) -> np.dtype[Any]:
    if name not in TYPES:
        raise InputError(f"{where}: there is no type {name}. The types are {', '.join(TYPES)}, and bf16 for a buffer.")
    return TYPES[name]


def _scalar(where: str, dtype: np.dtype[Any], text: str, variables: Variables) -> Any:
    try:
        with np.errstate(over="raise"):
            if dtype.kind != "f":
                return dtype.type(whole(where, text, variables))
            with contextlib.suppress(ValueError):  # inf, nan and -0.0 are no fractions
                return dtype.type(float(text))
            return dtype.type(float(evaluate(where, text, variables)))
    except (OverflowError, FloatingPointError):
        raise InputError(f"{where}: {text} does not fit in {dtype}.") from None


def _buffer(where: str, dtype: np.dtype[Any], shape: str, fill: str | None, variables: Variables, seed: int) -> Any:
    length = math.prod(evaluate_list(where, shape, variables, least=0))
    if fill and is_fill(fill, variables):
        return filled(where, dtype, length, fill, variables, seed)
    if (
        fill
        and re.fullmatch(r"(?!inf|nan)[a-z_]{4,}(\(.*\))?", fill)
        and fill.partition("(")[0] not in {*variables, *FUNCTIONS}
    ):
        raise InputError(f"{where}: there is no fill {fill}. A fill is {FILLS}.")
    value = _scalar(where, dtype, "0" if fill is None else fill, variables)
    check_addressable(where, length * dtype.itemsize)
    try:
        if any(value.tobytes()):
            return lazy_filled(length * dtype.itemsize, value.tobytes()).view(dtype)
        return lazy_zeros(length * dtype.itemsize).view(dtype)
    except (MemoryError, OSError, OverflowError, ValueError):
        raise InputError(
            f"{where}: {length * dtype.itemsize:,} bytes do not fit in memory. "
            "Give _ if the count does not depend on this buffer."
        ) from None


def _bfloat16(where: str, singles: Any, fill: str | None) -> Any:
    """Rounded towards zero."""
    if fill is None:
        return singles.view(BFLOAT16)[: singles.size]
    check_fits(where, singles.nbytes // 2)
    return np.ascontiguousarray(singles.view(BFLOAT16)[1::2])


def _struct(where: str, text: str, variables: Variables) -> bytes:
    """Fields in order, aligned as C aligns them."""
    values = []
    for field in re.split(r",\s*(?=\w+:)", text.strip()):
        match = _SCALAR.fullmatch(field)
        if not match:
            raise InputError(f"{where}: each field of a struct needs a type, as in '{{i32:4,f32:0.5}}'.")
        values.append(_scalar(where, _type(where, match[1]), match[2], variables))
    struct = np.zeros(1, np.dtype([("", value.dtype) for value in values], align=True))
    struct[0] = tuple(values)
    return struct.tobytes()


def _tensor_map(where: str, text: str, variables: Variables, seed: int) -> TensorMap:
    """A buffer with its shape, and then settings: `f16[256,192]; box=64,64; swizzle=128`."""
    buffer, *settings = (part.strip() for part in text.split(";"))
    array, options = parse_argument(buffer, variables, where, seed), dict[str, Any]()
    if match := _BUFFER.fullmatch(buffer):
        array = array.reshape(evaluate_list(where, match[2], variables, least=0))
    for name, _, value in (map(str.strip, setting.partition("=")) for setting in settings):
        if name in ("box", "steps", "lower", "upper"):
            options[name] = [whole(where, size, variables) for size in re.split(r",(?![^(]*\))", value)]
        elif name == "swizzle":
            options[name] = whole(where, value, variables)
        elif name == "type" or (name, value) == ("fill_nan", ""):
            options[name] = value if name == "type" else True
        else:
            raise InputError(f"{where}: a map's settings are box, swizzle, steps, type, fill_nan, lower and upper.")
    if "box" not in options or not isinstance(array, np.ndarray):
        raise InputError(f"{where}: a tensor map needs a buffer and a box, as in 'map(f16[256,192]; box=64,64)'.")
    try:
        return TensorMap(array, **options)
    except InputError as error:
        raise InputError(f"{where}: {str(error)[0].lower()}{str(error)[1:]}") from None


def _load(path: str) -> Any:
    try:
        mapped = np.lib.format.open_memmap(path, mode="c")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except Exception as error:  # NumPy lets its tokenizer's errors through
        raise InputError(f"{path} is damaged or is not a .npy file of numbers. Save it with numpy.save.") from error
    if not (mapped.dtype.isnative and mapped.flags.c_contiguous):
        check_fits(path, mapped.nbytes)
    array = mapped.astype(mapped.dtype.newbyteorder("="), order="C", subok=False, copy=False)
    return array[()] if array.ndim == 0 else array
