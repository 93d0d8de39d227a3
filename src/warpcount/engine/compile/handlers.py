"""One native function for each recipe: `void handler(op, registers, active, executing, worker)`.

It does the op's work in the executing lanes and jumps to the next op's handler.
"""

import ctypes
from functools import cache

from warpcount.engine.compile.coalescing import Coalescing, can_coalesce
from warpcount.engine.compile.text import FunctionText
from warpcount.engine.compile.vectors import Chunk, Vectors, needs_whole_warp, symbol_of
from warpcount.ir.forms import Control, Write
from warpcount.ir.operations import Access, Call, Mark, Select
from warpcount.ir.printer import recipe_text
from warpcount.ir.recipes import Recipe
from warpcount.ir.values import BOOL, U32, in_order
from warpcount.native.layout.code import Count, Op
from warpcount.storage import digest

PARAMETERS = "(ptr %op, ptr %registers, i32 %active, i32 %executing, ptr %worker) nounwind"
_SMALL = 48
"""A larger graph takes so long to compile, and gains so little, that it gets one version, as a loop if it can."""


@cache
def handler_symbol(recipe: Recipe) -> str:
    return f"handler_{digest(recipe_text(recipe))}"


def handler_module(recipe: Recipe, symbol: str, width: int) -> str:
    declarations: set[str] = set()
    quick = for_full_warp(recipe, width)
    if quick is None:
        functions = [_general(recipe, symbol, "", width, declarations)]
    else:
        text = FunctionText(f"void @{symbol}{PARAMETERS} align 32", declarations)
        otherwise = text.new_label()
        text.leave_if(text.value("icmp ne i32 %executing, -1"), otherwise)
        Body(Coalescing(text, quick, width, otherwise), symbol).write()
        text.flow_into(otherwise)
        jump(text, "@general", "%op", "%executing")
        functions = [text, _general(recipe, "general", "internal", width, declarations)]
    return "\n".join([*sorted(declarations), *map(str, functions)])


def compact_module(recipe: Recipe, symbol: str, width: int) -> str:
    """The least code that does the same: one version for any lanes, as a loop if it can be."""
    declarations: set[str] = set()
    text = FunctionText(f"void @{symbol}{PARAMETERS}", declarations)
    Body(Vectors(text, recipe, width, "%executing"), symbol, is_compact=True).write()
    return "\n".join([*sorted(declarations), str(text)])


def _size(recipe: Recipe) -> int:
    """Its values, less those that only a rare case needs."""
    rare = [value.args for value in recipe.values if value.op == Select(is_rare=True)]
    exceptional = set(in_order(args[1] for args in rare)) - set(in_order(args[2] for args in rare))
    return len(recipe.values) - len(exceptional)


def for_full_warp(recipe: Recipe, width: int, even_unmasked: bool = False) -> Recipe | None:
    quick = recipe.coalesced or recipe
    marked = any(isinstance(value.op, Call | Mark) for value in quick.values)
    is_unmasked = not even_unmasked and not recipe.coalesced and all(write.uniform for write in quick.writes)
    if recipe.control or marked or is_unmasked or _size(quick) > _SMALL:
        return None
    return quick if all(can_coalesce(v.op, width) for v in quick.values if isinstance(v.op, Access)) else None


def _general(recipe: Recipe, symbol: str, linkage: str, width: int, declarations: set[str]) -> FunctionText:
    text = FunctionText(f"{linkage} void @{symbol}{PARAMETERS} noinline align 32", declarations)
    Body(Vectors(text, recipe, width, "%executing"), symbol).write()
    return text


def jump(text: FunctionText, handler: str, op: str, executing: str) -> None:
    text.do(f"musttail call void {handler}(ptr {op}, ptr %registers, i32 %active, i32 {executing}, ptr %worker)")
    text.end("ret void")


def jump_to_symbol(text: FunctionText, symbol: str, op: str, executing: str) -> None:
    text.declare(f"void @{symbol}{PARAMETERS}")
    jump(text, f"@{symbol}", op, executing)


def jump_past(text: FunctionText, vectors: Vectors) -> None:
    following = vectors.pointer(vectors.op, ctypes.sizeof(Op))
    jump(text, text.value(f"load ptr, ptr {vectors.in_op('handler', ctypes.sizeof(Op))}"), following, "%active")


class Body:
    def __init__(self, vectors: Vectors, symbol: str, is_compact: bool = False) -> None:
        self.vectors, self.text, self.recipe, self.symbol = vectors, vectors.text, vectors.recipe, symbol
        self._is_compact = is_compact

    def write(self) -> None:
        text, unfinished = self.text, self.write_work()
        if self.recipe.control:
            self._steer(self.recipe.control)
            return
        if self.recipe.unfinished is not None:
            done = text.new_label()
            text.leave_if(text.value(f"icmp eq i32 {unfinished}, 0"), done)
            jump(text, f"@{self.symbol}", "%op", unfinished)
            text.flow_into(done)
        jump_past(text, self.vectors)

    def write_work(self) -> str:
        """Gives the mask of the lanes that must try again."""
        vectors, recipe = self.vectors, self.recipe
        calls = [value for value in recipe.values if isinstance(value.op, Call)]
        for value in (*recipe.effects, *calls):
            vectors.emit(value, 0)
        if calls:
            self._return_if_halted()
        unfinished = "0" if recipe.unfinished is None else vectors.mask(recipe.unfinished)
        self._write_registers(self.text.value(f"xor i32 {vectors.executing}, {unfinished}"))
        return unfinished

    def _return_if_halted(self) -> None:
        running = self.text.new_label()
        status = self.text.value(f"load i32, ptr {self.vectors.in_worker('status')}")
        self.text.leave_if(self.text.value(f"icmp eq i32 {status}, 0"), running)
        self.text.do(f"store i32 %active, ptr {self.vectors.in_worker('stop.active')}")
        self.text.end("ret void")
        self.text.flow_into(running)

    def _write_registers(self, lanes: str) -> None:
        """A chunk is read in full before it is written, and predicates are read first and written last."""
        vectors = self.vectors
        rows = [write for write in self.recipe.writes if write.value.type is not BOOL]
        flags = [write for write in self.recipe.writes if write.value.type is BOOL]
        is_lanewise = not any(needs_whole_warp(value) for value in self.recipe.values)
        in_step = is_lanewise and not any(write.uniform for write in rows)
        is_large = in_step and rows and not flags and _size(self.recipe) > _SMALL
        if is_large or (self._is_compact and is_lanewise and self.recipe.writes):
            masks = self._write_in_loop(rows, flags, lanes)
        else:
            masks = [vectors.mask(write.value) for write in flags]
            for chunks in ([chunk] for chunk in vectors.chunks) if in_step else [vectors.chunks]:
                self.write_chunks(rows, list(chunks), lanes)
        self.write_flags(flags, masks, lanes)

    def write_flags(self, flags: list[Write], masks: list[str], lanes: str) -> None:
        vectors, text = self.vectors, self.text
        for write, mask in zip(flags, masks, strict=True):
            place = vectors.register(write.target)
            if not write.uniform:
                old = text.value(f"load i32, ptr {place}")
                changed = text.value(f"and i32 {text.value(f'xor i32 {old}, {mask}')}, {lanes}")
                mask = text.value(f"xor i32 {old}, {changed}")
            text.do(f"store i32 {mask}, ptr {place}")

    def write_chunks(self, rows: list[Write], chunks: list[Chunk], lanes: str) -> None:
        vectors, text, type = self.vectors, self.text, self.vectors.type(U32)
        computed = [(write, chunk, vectors.emit(write.value, chunk)) for chunk in chunks for write in rows]
        for write, chunk, vector in computed:
            if not write.uniform and vectors.executing != "-1":
                # Volatile keeps LLVM from making a masked store, which AMD's AVX2 takes some 20 cycles over.
                old = vectors.load_register(write.target, chunk, volatile=vectors.width < 16)
                executes = f"{vectors.type(BOOL)} {vectors.lanes_of(lanes, chunk)}"
                vector = text.value(f"select {executes}, {type} {vector}, {type} {old}")
            vectors.store_register(write.target, chunk, vector)

    def _write_in_loop(self, rows: list[Write], flags: list[Write], lanes: str) -> list[str]:
        """Writes the rows, and gives the flags' masks."""
        text, counter, top = self.text, self.text.variable("i64"), self.text.new_label()
        sums = [text.variable("i64") for _ in flags]
        for variable in (counter, *sums):
            text.do(f"store i64 0, ptr {variable}")
        text.flow_into(top)
        chunk = text.value(f"load i64, ptr {counter}")
        for write, variable in zip(flags, sums, strict=True):
            text.change("or", variable, self.vectors.part_of_mask(write.value, chunk))
        self.write_chunks(rows, [chunk], lanes)
        following = text.value(f"add i64 {chunk}, 1")
        text.do(f"store i64 {following}, ptr {counter}")
        text.leave_if(text.value(f"icmp ult i64 {following}, {len(self.vectors.chunks)}"), top)
        return [text.value(f"trunc i64 {text.value(f'load i64, ptr {variable}')} to i32") for variable in sums]

    def _steer(self, control: Control) -> None:
        vectors, text = self.vectors, self.text
        guarded, taken = (text.value(f"and i32 %active, {vectors.mask(lanes)}") for lanes in control.values[:2])
        vectors.spill(control.words)
        for counter, lanes in ((Count.EXECUTIONS, "1"), (Count.LANES, "%active"), (Count.PREDICATED_ON, guarded)):
            amount = text.call("i64", "llvm.ctpop.i64", ("i64", text.value(f"zext i32 {lanes} to i64")))
            text.change("add", vectors.in_op("counts", 8 * counter), amount)
        length = text.value(f"load i32, ptr {vectors.in_op('length')}")
        text.change("sub", vectors.in_worker("turn.quantum"), text.value(f"zext i32 {length} to i64"))
        jump_to_symbol(text, symbol_of(control.action), "%op", taken)
