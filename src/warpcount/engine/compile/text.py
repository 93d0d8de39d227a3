"""Writes LLVM IR as text."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

_RARELY = ', !prof !{!"branch_weights", i32 1, i32 2000}'


class FunctionText:
    def __init__(self, header: str, declarations: set[str]) -> None:
        self._header, self._declarations = header, declarations
        self._allocations: list[str] = []
        self._lines: list[str] = []
        self._numbers = count()

    def value(self, instruction: str) -> str:
        name = f"%v{next(self._numbers)}"
        self._lines.append(f"  {name} = {instruction}")
        return name

    def do(self, instruction: str) -> None:
        self._lines.append(f"  {instruction}")

    def change(self, operation: str, place: str, amount: str) -> None:
        """Of an i64 in memory."""
        changed = self.value(f"{operation} i64 {self.value(f'load i64, ptr {place}')}, {amount}")
        self.do(f"store i64 {changed}, ptr {place}")

    def variable(self, type: str) -> str:
        name = f"%a{next(self._numbers)}"
        self._allocations.append(f"  {name} = alloca {type}")
        return name

    def new_label(self) -> str:
        return f"b{next(self._numbers)}"

    def begin(self, label: str) -> None:
        self._lines.append(f"{label}:")

    def end(self, terminator: str) -> None:
        """Whatever is written next is unreachable until a label begins."""
        self.do(terminator)
        self.begin(self.new_label())

    def go(self, label: str) -> None:
        self.end(f"br label %{label}")

    def flow_into(self, label: str) -> None:
        self.do(f"br label %{label}")
        self.begin(label)

    def leave_if(self, condition: str, label: str, is_rare: bool = False) -> None:
        staying = self.new_label()
        self.do(f"br i1 {condition}, label %{label}, label %{staying}{_RARELY * is_rare}")
        self.begin(staying)

    @contextmanager
    def only_if(self, condition: str) -> Iterator[None]:
        """The code inside is kept out of the way of the rest."""
        inside, after = self.new_label(), self.new_label()
        self.leave_if(condition, inside, is_rare=True)
        self.go(after)
        self.flow_into(inside)
        yield
        self.flow_into(after)

    def declare(self, header: str) -> None:
        self._declarations.add(f"declare {header}")

    def call(self, returns: str, name: str, *args: tuple[str, str]) -> str:
        """Calls a function of another module, or an intrinsic."""
        self.declare(f"{returns} @{name}({', '.join(type for type, _ in args)})")
        text = f"call {returns} @{name}({', '.join(f'{type} {value}' for type, value in args)})"
        if returns == "void":
            self.do(text)
            return ""
        return self.value(text)

    def __str__(self) -> str:
        return "\n".join([f"define {self._header} {{", *self._allocations, *self._lines, "  unreachable", "}"])
