"""Writes layout.h from the Python declarations, so that C cannot drift from them."""

import ctypes
import importlib
import pkgutil
import re
from collections.abc import Iterator
from enum import IntEnum
from typing import Any

from warpcount.certainty import causes
from warpcount.ir import routines, spaces
from warpcount.native import layout
from warpcount.native.layout.declare import Pointer, field_types
from warpcount.native.layout.worker import MAX_CAUSES

_SCALARS = {
    ctypes.c_bool: "bool",
    ctypes.c_uint8: "uint8_t",
    ctypes.c_uint16: "uint16_t",
    ctypes.c_int32: "int32_t",
    ctypes.c_uint32: "uint32_t",
    ctypes.c_int64: "int64_t",
    ctypes.c_uint64: "uint64_t",
    ctypes.c_double: "double",
}

_OPENING = """// Written by the build from the Python declarations.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
"""

_SIGNATURES = """
#define EXPORT __attribute__((visibility("default")))
#define ACTION(name) EXPORT void action_##name(Op *op, uint8_t *registers, uint32_t active, uint32_t taken, \
                                               Worker *worker)
#define ROUTINE(name, ...) EXPORT void routine_##name(Worker *worker, Op *op, uint32_t lanes, ##__VA_ARGS__)
#define OBSERVER(name) EXPORT bool name(void *context, const Event *event, int64_t *counts)
typedef void Handler(Op *op, uint8_t *registers, uint32_t active, uint32_t executing, Worker *worker);
typedef bool Observe(void *context, const Event *event, int64_t *counts);
"""


def header() -> str:
    modules = [
        importlib.import_module(f"{layout.__name__}.{part.name}") for part in pkgutil.iter_modules(layout.__path__)
    ]
    declared = {name: thing for module in (spaces, routines, causes, *modules) for name, thing in vars(module).items()}
    classes = [
        thing for thing in declared.values() if isinstance(thing, type) and thing.__module__.startswith("warpcount")
    ]
    records = dict.fromkeys(
        part for kind in classes if issubclass(kind, ctypes.Structure) for part in _with_parts(kind)
    )
    assert max(causes.Cause) < MAX_CAUSES
    return "\n".join(
        [
            _OPENING,
            *(_constant(name, value) for name, value in declared.items() if name.isupper() and type(value) is int),
            *(_enumeration(kind) for kind in classes if issubclass(kind, IntEnum)),
            *(f"typedef struct {record.__name__} {record.__name__};" for record in records),
            _SIGNATURES,
            *map(_definition, records),
            *(f"ACTION({action.name.lower()});" for action in routines.Action),
            *map(_prototype, routines.Routine),
            "",
        ]
    )


def _constant(name: str, value: int) -> str:
    return f"#define {name} {value}{'u' * (value >= 2**31)}"


def _enumeration(kind: type[IntEnum]) -> str:
    prefix = re.sub(r"(?<=.)(?=[A-Z])", "_", kind.__name__).upper()
    return f"enum {{ {', '.join(f'{prefix}_{member.name} = {member.value}' for member in kind)} }};"


def _with_parts(kind: Any) -> Iterator[type[ctypes.Structure]]:
    """The records that it holds, and then itself."""
    if isinstance(kind, type) and issubclass(kind, ctypes.Array):
        yield from _with_parts(kind._type_)
    elif isinstance(kind, type) and issubclass(kind, ctypes.Structure):
        for part in field_types(kind).values():
            yield from _with_parts(part)
        yield kind


def _definition(record: type[ctypes.Structure]) -> str:
    name, fields = record.__name__, "".join(f"  {_field(*field)};\n" for field in field_types(record).items())
    return f'struct {name} {{\n{fields}}};\n_Static_assert(sizeof({name}) == {ctypes.sizeof(record)}, "{name}");'


def _field(name: str, kind: Any) -> str:
    if isinstance(kind, Pointer):
        return f"{kind.target} *{name}"
    if issubclass(kind, ctypes.Array):
        return _field(f"{name}[{kind._length_}]", kind._type_)
    return f"{_SCALARS.get(kind, kind.__name__)} {name}"


def _prototype(routine: routines.Routine) -> str:
    return f"ROUTINE({', '.join([routine.name.lower(), *(f'uint32_t {name}' for name in routine.constants)])});"
