"""Values as host vectors. A warp is cut into chunks as wide as the host's registers."""

from warpcount.engine.compile.lanewise import Lanewise, scalar_type
from warpcount.engine.compile.text import FunctionText
from warpcount.ir.operations import (
    Access,
    Call,
    Context,
    CrossLane,
    Ieee,
    Integer,
    Number,
    Permute,
    Real,
    Register,
    Result,
    Select,
    SlotWord,
)
from warpcount.ir.recipes import Recipe
from warpcount.ir.routines import Action, Routine
from warpcount.ir.spaces import LANES
from warpcount.ir.values import BOOL, U32, Value
from warpcount.native.layout.code import ROW, TAINT_OFFSET, Op
from warpcount.native.layout.declare import offset_of
from warpcount.native.layout.worker import ARGUMENT_ROWS, RESULT_ROWS, Worker

Chunk = int | str
"""A chunk's number, or the IR name of a loop's counter."""

_HOST_ROUNDING = {"zero": "0", "nearest": "1", "up": "2", "down": "3"}
_LOGIC = {Integer.AND: "and", Integer.OR: "or", Integer.XOR: "xor"}


def symbol_of(function: Action | Routine) -> str:
    """Its name in C."""
    return f"{type(function).__name__}_{function.name}".lower()


def needs_whole_warp(value: Value) -> bool:
    if isinstance(value.op, Real):
        return value.type.real and value.op.operation is not Ieee.WHOLE and value.op.rounding != "nearest"
    return isinstance(value.op, CrossLane | Permute | Call | Access)


def _offset_in_row(register: Register) -> int:
    """In bytes from the register that its slot names."""
    return register.word * ROW + register.is_taint * TAINT_OFFSET


class Vectors(Lanewise):
    """Emits the values of one recipe, each chunk once and on demand."""

    def __init__(self, text: FunctionText, recipe: Recipe, width: int, executing: str) -> None:
        super().__init__(text, width)
        self.recipe, self.executing = recipe, executing
        self.op = "%op"
        self.chunks = range(LANES // width)
        self._emitted: dict[tuple[Value, Chunk], str] = {}
        self._slots: dict[int, str] = {}
        self._results: dict[Value, list[list[str]]] = {}

    def typed(self, value: Value, chunk: Chunk) -> str:
        return f"{self.type(value.type)} {self.emit(value, chunk)}"

    def in_op(self, field: str, offset: int = 0) -> str:
        return self.pointer(self.op, offset_of(Op, field) + offset)

    def in_worker(self, field: str, offset: int = 0) -> str:
        return self.pointer("%worker", offset_of(Worker, field) + offset)

    def slot(self, index: int) -> str:
        if index not in self._slots:
            self._slots[index] = self.text.value(f"load i32, ptr {self.in_op('slots', 4 * index)}")
        return self._slots[index]

    def register(self, value: Value, chunk: Chunk = 0) -> str:
        row = self.text.value(f"zext i32 {self.slot(value.register.slot)} to i64")
        part = self.text.value(f"mul i64 {chunk}, {4 * self.width}")
        return self.pointer("%registers", row, _offset_in_row(value.register), part)

    def load_register(self, value: Value, chunk: Chunk, volatile: bool = False) -> str:
        place = self.register(value, chunk)
        return self.text.value(f"load {'volatile' * volatile} {self.type(U32)}, ptr {place}, align 4")

    def store_register(self, target: Value, chunk: Chunk, vector: str) -> None:
        self.text.do(f"store {self.type(U32)} {vector}, ptr {self.register(target, chunk)}, align 4")

    def lanes_of(self, mask: str, chunk: Chunk) -> str:
        """A chunk of BOOLs from a 32-bit mask."""
        if self.width == 16:
            part = self.text.value(f"lshr i32 {mask}, {self._first_lane(chunk)}")
            return self.text.value(f"bitcast i16 {self.text.value(f'trunc i32 {part} to i16')} to <16 x i1>")
        distances = self.text.value(f"sub {self.type(U32)} splat (i32 31), {self._lane(chunk)}")
        in_sign = self.text.value(f"shl {self.type(U32)} {self.splat(mask)}, {distances}")
        return self.text.value(f"icmp slt {self.type(U32)} {in_sign}, zeroinitializer")

    def mask(self, value: Value) -> str:
        """A BOOL as a 32-bit mask. Logic on predicates never leaves the scalar unit."""
        match value.op:
            case Number(bits):
                return str(-bits)
            case Context.ACTIVE:
                return self.executing
            case Register():
                return self.text.value(f"load i32, ptr {self.register(value)}")
            case Integer.AND | Integer.OR | Integer.XOR:
                return self.text.value(f"{_LOGIC[value.op]} i32 {self.mask(value.args[0])}, {self.mask(value.args[1])}")
        mask = "0"
        for chunk in self.chunks:
            narrow = self.text.value(f"bitcast {self.typed(value, chunk)} to i{self.width}")
            wide = self.text.value(f"zext i{self.width} {narrow} to i32")
            mask = self.text.value(f"or i32 {mask}, {self.text.value(f'shl i32 {wide}, {chunk * self.width}')}")
        return mask

    def part_of_mask(self, value: Value, chunk: Chunk) -> str:
        """One chunk of a BOOL, in its place in an i64."""
        narrow = self.text.value(f"bitcast {self.typed(value, chunk)} to i{self.width}")
        wide = self.text.value(f"zext i{self.width} {narrow} to i64")
        return self.text.value(f"shl i64 {wide}, {self.text.value(f'mul i64 {chunk}, {self.width}')}")

    def spill(self, values: tuple[Value, ...]) -> None:
        """Puts words where a routine or an action finds them, a row each."""
        assert len(values) <= ARGUMENT_ROWS
        vectors = [[self.typed(value, chunk) for chunk in self.chunks] for value in values]
        for row, chunks in enumerate(vectors):
            for chunk, vector in enumerate(chunks):
                self.text.do(f"store {vector}, ptr {self._scratch('arguments', row, chunk)}, align 4")

    def emit(self, value: Value, chunk: Chunk) -> str:
        if (value, chunk) not in self._emitted:
            if needs_whole_warp(value):
                vectors = self._whole(value)
                self._emitted.update(((value, c), vector) for c, vector in enumerate(vectors))
            else:
                self._emitted[value, chunk] = self._lanewise(value, chunk)
        return self._emitted[value, chunk]

    def has(self, value: Value, chunk: Chunk) -> bool:
        return (value, chunk) in self._emitted

    def access(self, value: Value) -> None:
        """A load or store that is not left to a routine."""
        raise NotImplementedError

    def _scratch(self, rows: str, row: int, chunk: int) -> str:
        return self.in_worker(f"scratch.{rows}", row * ROW + 4 * chunk * self.width)

    def _first_lane(self, chunk: Chunk) -> str:
        return self.text.value(f"trunc i64 {self.text.value(f'mul i64 {chunk}, {self.width}')} to i32")

    def _lane(self, chunk: Chunk) -> str:
        first = self.splat(self._first_lane(chunk))
        return self.text.value(f"add {self.type(U32)} {first}, {self.numbers(range(self.width))}")

    def _lanewise(self, value: Value, chunk: Chunk) -> str:
        match value.op:
            case Number(bits):
                return self.literal(bits, value.type)
            case Context.LANE:
                return self._lane(chunk)
            case Context.SITE:
                return self.splat(self.text.value(f"load i32, ptr {self.in_op('site')}"))
            case Context.ACTIVE | Register() if value.type is BOOL:
                return self.lanes_of(self.mask(value), chunk)
            case Register(slot, _, is_taint):
                if slot in self.recipe.uniform_slots and isinstance(chunk, int) and chunk and not is_taint:
                    return self.emit(value, 0)
                return self.load_register(value, chunk)
            case SlotWord(slot):
                return self.splat(self.slot(slot))
            case Select(is_rare=True):
                return self._rare(value, chunk)
            case Result(index):
                self.emit(value.args[0], chunk)
                return self._results[value.args[0]][index][int(chunk)]
        return self.operate(value, [self.emit(arg, chunk) for arg in value.args])

    def _rare(self, value: Value, chunk: Chunk) -> str:
        text, type, (condition, exception, usual) = self.text, self.type(value.type), value.args
        place, done = text.variable(type), text.new_label()
        text.do(f"store {self.typed(usual, chunk)}, ptr {place}")
        lanes = text.value(f"bitcast {self.typed(condition, chunk)} to i{self.width}")
        text.leave_if(text.value(f"icmp eq i{self.width} {lanes}, 0"), done)
        known = dict(self._emitted), dict(self._slots)
        chosen = self.operate(value, [self.emit(arg, chunk) for arg in (condition, exception, usual)])
        self._emitted, self._slots = known  # what the branch made does not exist after it
        text.do(f"store {type} {chosen}, ptr {place}")
        text.flow_into(done)
        return text.value(f"load {type}, ptr {place}")

    def _whole(self, value: Value) -> list[str]:
        text, element = self.text, scalar_type(value.type)
        match value.op:
            case CrossLane.BALLOT:
                return [self.splat(self.mask(value.args[0]))] * len(self.chunks)
            case CrossLane.FIRST:
                lane = text.call("i32", "llvm.cttz.i32", ("i32", self.mask(value.args[1])), ("i1", "false"))
                index = text.value(f"and i32 {lane}, {LANES - 1}")
                place = text.value(f"getelementptr {element}, ptr {self._in_memory(value.args[0])}, i32 {index}")
                return [self.splat(text.value(f"load {element}, ptr {place}"), value.type)] * len(self.chunks)
            case CrossLane.SHUFFLE:
                base = self._in_memory(value.args[0])
                return [self.gather(base, element, self.emit(value.args[1], chunk)) for chunk in self.chunks]
            case Permute(sources):
                return [self._permute(value, sources[chunk * self.width :][: self.width]) for chunk in self.chunks]
            case Real(_, rounding):
                return self._rounded(value, rounding)
            case Call():
                self._results[value] = self._call(value.op, value.args)
            case _:
                self.access(value)
        return [""] * len(self.chunks)

    def _in_memory(self, value: Value) -> str:
        base = self.text.variable(f"[{len(self.chunks)} x {self.type(value.type)}]")
        for chunk in self.chunks:
            place = self.text.value(f"getelementptr {self.type(value.type)}, ptr {base}, i32 {chunk}")
            self.text.do(f"store {self.typed(value, chunk)}, ptr {place}")
        return base

    def _permute(self, value: Value, sources: tuple[int, ...]) -> str:
        type, picked = self.type(value.type), "poison"
        for origin in sorted({source // self.width for source in sources}):
            order = tuple(
                self.width + source % self.width if source // self.width == origin else lane
                for lane, source in enumerate(sources)
            )
            operands = f"{type} {picked}, {self.typed(value.args[0], origin)}"
            picked = self.text.value(f"shufflevector {operands}, {self.type(U32)} {self.numbers(order)}")
        return picked

    def _call(self, call: Call, args: tuple[Value, ...]) -> list[list[str]]:
        assert call.results <= RESULT_ROWS and len(call.constants) == len(call.routine.constants)
        text, lanes = self.text, self.mask(args[0])
        for arg in args[1:]:  # here, where later uses can see them
            for chunk in self.chunks:
                self.emit(arg, chunk)
        after = text.new_label()
        if not call.results and not call.is_unconditional:
            text.leave_if(text.value(f"icmp eq i32 {lanes}, 0"), after)
        self.spill(args[1:])
        numbers = (("i32", str(number)) for number in (lanes, *call.constants))
        text.call("void", symbol_of(call.routine), ("ptr", "%worker"), ("ptr", self.op), *numbers)
        text.flow_into(after)
        load = f"load {self.type(U32)}, ptr {{}}, align 4"
        return [
            [text.value(load.format(self._scratch("results", row, chunk))) for chunk in self.chunks]
            for row in range(call.results)
        ]

    def _rounded(self, value: Value, rounding: str) -> list[str]:
        """LLVM moves arithmetic past a change of rounding mode, but not volatile accesses, so those fence it in."""
        text, type = self.text, self.type(value.type)

        def put(vector_type: str, vector: str) -> tuple[str, str]:
            place = text.variable(vector_type)
            text.do(f"store volatile {vector_type} {vector}, ptr {place}")
            return vector_type, place

        def get(vector_type: str, place: str) -> str:
            return text.value(f"load volatile {vector_type}, ptr {place}")

        inputs = [[put(self.type(arg.type), self.emit(arg, chunk)) for arg in value.args] for chunk in self.chunks]
        text.call("void", "llvm.set.rounding", ("i32", _HOST_ROUNDING[rounding]))
        outputs = [put(type, self.operate(value, [get(*arg) for arg in args])) for args in inputs]
        text.call("void", "llvm.set.rounding", ("i32", _HOST_ROUNDING["nearest"]))
        return [get(*output) for output in outputs]
