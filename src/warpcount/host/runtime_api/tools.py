"""What a program tells warpcount itself: NVTX marks, `warpcount.profile()` blocks, and launches of Python's API."""

import itertools

from msgspec.structs import replace

from warpcount.certainty import programs
from warpcount.errors import InputError
from warpcount.host.calls import call
from warpcount.host.ledger import Block
from warpcount.host.selection import Selection
from warpcount.host.session import Session
from warpcount.models.traffic import TrafficModel
from warpcount.native.layout.channel import InnerCall
from warpcount.results.blocks import BlockStep, encode_block
from warpcount.results.documents import decode_result
from warpcount.results.launch import LaunchResult
from warpcount.results.timing import CYCLES, DURATION

_next_block = itertools.count(1).__next__


@call(InnerCall.MARK, needs_context=False)
def add_mark(session: Session, texts: int) -> None:
    domain, name = map(session.program.load_text, session.program.load_values(texts, "2Q"))
    if not session.ledger.chosen.attribution.add_mark(domain, name, session.number):
        session.ledger.note("There were too many NVTX marks, so the timeline lacks the later ones.")


@call(InnerCall.BLOCK, needs_context=False)
def serve_block(session: Session, step: int, number: int, buffer: int) -> int:
    """Gives a new block's number, or the size of an open one's result. A block of another process gives 0."""
    ledger = session.ledger
    if step == BlockStep.ADD_LAUNCH:
        _add_launch(session, session.program.load(buffer, number))
        return 0
    if step == BlockStep.OPEN:
        number = _next_block()
        ledger.blocks[number] = Block(session.process.pid, Selection(ledger.lines))
        return number
    block = ledger.blocks.get(number)
    if block is None or block.pid != session.process.pid:
        return 0
    if step == BlockStep.MEASURE:
        doubts = [*block.doubts, *map(programs.gave_up_polling, sorted(set(session.unfinished.values())))]
        command = ledger.processes[session.number].command or (session.name,)
        block.encoded = encode_block(block.selection.result(command, ledger.processes, session.gpu, doubts))
    elif step == BlockStep.FETCH:
        session.program.store(buffer, block.encoded)
    else:
        del ledger.blocks[number]
    return len(block.encoded)


def _add_launch(session: Session, encoded: bytes) -> None:
    """It gets the metrics of the run's other launches, so that no sum is of only some of them."""
    result, counting = decode_result(encoded, "A launch from Python's API"), session.counting
    if not isinstance(result, LaunchResult):
        raise InputError("The program imports another release of warpcount than the one that runs it.")
    metrics = {name: value for name, value in result.metrics.items() if name not in TrafficModel.columns}
    if counting.memory:
        metrics |= {name: result.metrics.get(name) for name in TrafficModel.columns}
    if counting.predicts_time:
        metrics |= dict.fromkeys((CYCLES, DURATION))
    if metrics.keys() - result.metrics.keys():
        session.ledger.note("A launch through Python's API has no time, and has memory figures only with memory=True.")
    origin = session.origin()
    is_chosen = session.ledger.chooses_next(result.kernel, origin, session.is_paused)
    session.ledger.add(replace(result, metrics=metrics), origin, is_chosen, session.blocks())
