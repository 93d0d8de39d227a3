"""Compiles handlers for this CPU, keeps the object code on disk, and loads it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import llvmlite.binding as llvm

from warpcount import storage
from warpcount.engine.compile.coalescing import GATHER
from warpcount.engine.compile.composition import Member
from warpcount.engine.compile.fusion import fused_module
from warpcount.engine.compile.handlers import compact_module, handler_module, handler_symbol
from warpcount.engine.compile.vectors import symbol_of
from warpcount.ir.recipes import Recipe
from warpcount.ir.routines import Action, Routine
from warpcount.native import library

_LEVELS = {"baseline": ("x86-64", 4), "avx2": ("x86-64-v3", 8), "avx512": ("x86-64-v4", 16)}
"""LLVM's name for each vector level, and its width in lanes."""


@dataclass
class CompactHandler:
    """One that was compiled quickly, and runs slowly."""

    symbol: str
    executions: float = 0


class Jit:
    def __init__(self) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        cpu, features, self.width = _target()
        if self.width > 4:  # handlers run into one another, all with wide vectors
            features = f"{features},-vzeroupper".lstrip(",")
        target = llvm.Target.from_default_triple()
        self._machine = target.create_target_machine(cpu=cpu, features=features, opt=2, jit=True)
        self._quick_machine = target.create_target_machine(cpu=cpu, features=features, opt=0, jit=True)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.create_target_machine(jit=True))
        sources = storage.digest_of_sources("engine/compile")
        self._version = storage.digest(cpu, features, str(llvm.llvm_version_info), library.sources_digest(), sources)
        self._addresses: dict[str, int] = {}
        self._best: dict[str, int] = {}
        self.compact: dict[int, CompactHandler] = {}
        """By address."""
        self._lock = threading.Lock()
        for symbol in (GATHER, *map(symbol_of, (*Action, *Routine))):
            llvm.add_symbol(symbol, library.address_of(symbol))

    def handler(self, symbol: str, recipe_of: Callable[[str], Recipe]) -> int:
        """The optimised handler if it has ever been compiled, and else one that takes a fraction of the time."""
        if symbol in self._best:
            return self._best[symbol]
        if storage.holds("native", storage.digest(self._version, symbol)):
            return self.optimised(symbol, recipe_of)
        name = f"compact_{symbol}"
        address = self._load(name, lambda: self._compile_quickly(compact_module(recipe_of(symbol), name, self.width)))
        self.compact.setdefault(address, CompactHandler(symbol))
        return self._best.setdefault(symbol, address)

    def optimised(self, symbol: str, recipe_of: Callable[[str], Recipe]) -> int:
        address = self._load(symbol, lambda: self._compile(handler_module(recipe_of(symbol), symbol, self.width)))
        self._best[symbol] = address
        return address

    def fused(self, members: tuple[Member, ...]) -> int:
        self.optimised(handler_symbol(members[0].recipe), lambda _: members[0].recipe)  # which it may leave by
        symbol = f"fused_{storage.digest(*(f'{handler_symbol(member.recipe)}{member[1:]}' for member in members))}"
        return self._load(symbol, lambda: self._compile(fused_module(members, symbol, self.width)))

    def _load(self, symbol: str, make: Callable[[], bytes]) -> int:
        with self._lock:
            if symbol not in self._addresses:
                code = storage.cached("native", storage.digest(self._version, symbol), make)
                self._engine.add_object_file(llvm.ObjectFileRef.from_data(code))
                self._engine.finalize_object()
                self._addresses[symbol] = self._engine.get_function_address(symbol)
            return self._addresses[symbol]

    def _parse(self, text: str) -> llvm.ModuleRef:
        module = llvm.parse_assembly(text)
        module.triple, module.data_layout = self._machine.triple, str(self._machine.target_data)
        module.verify()
        return module

    def _compile_quickly(self, text: str) -> bytes:
        code: bytes = self._quick_machine.emit_object(self._parse(text))
        return code

    def _compile(self, text: str) -> bytes:
        module = self._parse(text)
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.run(module, llvm.create_pass_builder(self._machine, llvm.create_pipeline_tuning_options(speed_level=2)))
        code: bytes = self._machine.emit_object(module)
        return code


@cache
def jit() -> Jit:
    return Jit()


@cache
def action(kind: Action) -> int:
    """The handler of an op that is only this action."""
    return library.address_of(symbol_of(kind))


def _target() -> tuple[str, str, int]:
    features = llvm.get_host_cpu_features()
    has_avx512 = all(features.get(f"avx512{part}") for part in ("f", "bw", "dq", "vl"))
    width = 16 if has_avx512 else 8 if features.get("avx2") else 4
    cpu, allowed = _LEVELS[library.vector_level()]
    if allowed < width:
        return cpu, "", allowed
    return llvm.get_host_cpu_name(), features.flatten() + ",-prefer-256-bit" * has_avx512, width
