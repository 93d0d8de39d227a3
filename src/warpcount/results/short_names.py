"""A name that fits a table, for a library kernel whose signature runs to thousands of letters.

What such a kernel does is in its template arguments, as a functor or as the function around a lambda.
So those are kept, with the first data type, and the types that only carry them are dropped.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from warpcount.patterns import regex
from warpcount.results.names import ANONYMOUS_SCOPE
from warpcount.results.words import shorten

LONGEST_SIGNATURE = 80
"""One that is no longer is its own short name."""
_LONGEST_ARGUMENTS = 44
_LONGEST_NAME = 120
_MOST_OPERATIONS, _MOST_NUMBERS = 3, 2

_ABI_TAG = regex(r"\[abi:[^\]]*\]")
_CAST = regex(r"\([\w: ]+\)(?=-?\d)")
_LAMBDA = regex(r"'(?:lambda|unnamed)\d*'|\{lambda|operator\(\)|\b(?:const|volatile|void)\b")
_SCOPE = regex(r"\b\w+::")
_TOKEN = regex(r"[<>()]|-?\d\w*|(?:(?:unsigned|signed|long) )*\w+")
_NUMBER = regex(r"-?\d+")
_DATA_TYPE = regex(
    r"(?:(?:unsigned|signed|long) )*(?:bool|char|short|int|long|__int128|float|double)"
    r"|Half|BFloat16|Float[48]_\w+|__half2?|__nv_(?:bfloat|fp)\w+|complex|half_t|bfloat16_t"
)
_CARRIER = regex(
    r"true|false|array|tuple|pair|[a-z]+[234]|integral_constant|use_default|NullType|OpaqueType|_*identity\w*"
    r"|\w*(?:[Pp]olicy|[Ii]terator|OffsetCalculator|Metadata|TileState|Generator|[Ww]rapper|Cast|_ptr)\w*"
    r"|gpu_kernel\w*|ReduceOp|distribution_nullary_kernel|\w+_and_transform"
)


@lru_cache(maxsize=4096)
def short_name(demangled: str) -> str:
    """Such as `vectorized_elementwise_kernel<4, CUDAFunctor_add, float>`. Instances of a template may share one."""
    if len(demangled) <= LONGEST_SIGNATURE:
        return demangled
    text = _CAST.sub("", _ABI_TAG.sub("", demangled.replace(ANONYMOUS_SCOPE, "")))
    text = _without_return_type(_SCOPE.sub("", _without_parameters(text)))
    name, _, arguments = text.partition("<")
    if len(arguments) > _LONGEST_ARGUMENTS or "<" in arguments:
        kept = ", ".join(_telling_words(arguments))
        text = f"{name}<{kept}>" if kept else name
    return shorten(text, _LONGEST_NAME)


def bare_name(demangled: str) -> str:
    """With its template's arguments, but no return type or parameters."""
    return _without_return_type(_without_parameters(_CAST.sub("", demangled.replace(ANONYMOUS_SCOPE, ""))))


def _without_parameters(signature: str) -> str:
    depth = 0
    for bracket in reversed(list(re.finditer(r"[()]", signature)) if signature.endswith(")") else []):
        depth += 1 if bracket[0] == ")" else -1
        if not depth:
            return signature[: bracket.start()]
    return signature


def _without_return_type(text: str) -> str:
    depth = start = 0
    for mark in re.finditer(r"[<> ]", text):
        depth += {"<": 1, ">": -1, " ": 0}[mark[0]]
        if mark[0] == " " and not depth:
            start = mark.end()
    return text[start:] or text


def _telling_words(arguments: str) -> list[str]:
    """The leading numbers, which are sizes; the operations; and the type that they work on."""
    words = list(_words(arguments))
    numbers: list[str] = []
    while len(numbers) < min(len(words), _MOST_NUMBERS) and (number := _NUMBER.match(words[len(numbers)][0])):
        numbers.append(number[0])
    named = [(word, is_parameter) for word, is_parameter in words if not _NUMBER.match(word)]
    types = [word for word, _ in named if _DATA_TYPE.fullmatch(word)]
    operations = dict.fromkeys(
        word for word, is_parameter in named if not (is_parameter or word in types or _CARRIER.fullmatch(word))
    )
    return [*numbers, *list(operations)[:_MOST_OPERATIONS], *types[:1]]


def _words(arguments: str) -> Iterator[tuple[str, bool]]:
    """Each, and whether it is a lambda's parameter. Those of other functions say nothing of the kernel."""
    marked = re.sub(r"(?:'lambda\d*'|\{lambda)\(", "(__lambda ", arguments)
    of_lambda: list[bool] = []
    for token in _TOKEN.findall(_LAMBDA.sub("", marked)):
        if token == "(":
            of_lambda.append(False)
        elif token == ")":
            del of_lambda[-1:]
        elif token == "__lambda" and of_lambda:
            of_lambda[-1] = True
        elif token not in "<>" and all(of_lambda):
            yield token, bool(of_lambda)
