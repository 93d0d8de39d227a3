"""Arithmetic in options, such as `ceil(n/16)`. It is exact, and nothing in it is ever run as Python."""

import ast
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import Any

from warpcount.errors import InputError

Variables = Mapping[str, int]

LONGEST = 400
MOST_BITS = 1100
"""Enough for any double."""


def _power(base: Fraction, exponent: Fraction) -> Fraction:
    if abs(exponent) > MOST_BITS:
        raise OverflowError
    return Fraction(base**exponent)


def _shift_left(value: Fraction, places: Fraction) -> Fraction:
    return value * _power(Fraction(2), places)


OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
    ast.LShift: _shift_left,
    ast.RShift: lambda value, places: math.floor(_shift_left(value, -places)),
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {
    "ceil": math.ceil,
    "floor": math.floor,
    "min": min,
    "max": max,
    "log2": math.log2,
    "sqrt": math.sqrt,
}


def evaluate(where: str, text: str, variables: Variables) -> Fraction:
    """`where` names the option in messages."""
    values = evaluate_all(where, text, variables)
    if len(values) != 1:
        raise InputError(f"{where}: give one number, with no commas.")
    return values[0]


def whole(where: str, text: str, variables: Variables, least: int | None = None) -> int:
    return _as_integer(where, evaluate(where, text, variables), least)


def evaluate_list(where: str, text: str, variables: Variables, least: int | None = None) -> list[int]:
    """Whole numbers between commas."""
    return [_as_integer(where, value, least) for value in evaluate_all(where, text, variables)]


def _as_integer(where: str, value: Fraction, least: int | None) -> int:
    if value.denominator != 1:
        raise InputError(f"{where}: {value} is not a whole number. Round it with ceil() or floor().")
    if least is not None and value < least:
        raise InputError(f"{where}: {value} is too small; the least is {least}.")
    return int(value)


def evaluate_all(where: str, text: str, variables: Variables) -> list[Fraction]:
    if len(text) > LONGEST:
        raise InputError(f"{where[:40]}...: an expression may have at most {LONGEST} characters.")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.strip().replace("^", "**"), mode="eval").body
        parts = tree.elts if isinstance(tree, ast.Tuple) and tree.elts else [tree]
        return [_value(part, variables) for part in parts]
    except NameError as error:
        raise InputError(f"{where}: {error} has no value. Give a number, or add `--sweep {error}=...`.") from None
    except ZeroDivisionError:
        raise InputError(f"{where}: it divides by zero.") from None
    except OverflowError:
        raise InputError(f"{where}: the number is too large.") from None
    except (SyntaxError, ValueError, TypeError, RecursionError):
        raise InputError(
            f"{where}: expected a number, or arithmetic with + - * / // % ** << >> and {', '.join(FUNCTIONS)}."
        ) from None


def _value(node: ast.expr, variables: Variables) -> Fraction:
    match node:
        case ast.Constant(value=int() | float() as constant):
            result = Fraction(str(constant))
        case ast.Name(id=name):
            if name not in variables:
                raise NameError(name)
            result = Fraction(variables[name])
        case ast.UnaryOp(op=op, operand=operand) if type(op) in OPERATORS:
            result = Fraction(OPERATORS[type(op)](_value(operand, variables)))
        case ast.BinOp(left=left, op=op, right=right) if type(op) in OPERATORS:
            result = Fraction(OPERATORS[type(op)](_value(left, variables), _value(right, variables)))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]) if name in FUNCTIONS:
            result = Fraction(FUNCTIONS[name](*(_value(argument, variables) for argument in arguments)))
        case _:
            raise SyntaxError
    if max(result.numerator.bit_length(), result.denominator.bit_length()) > MOST_BITS:
        raise OverflowError
    return result
