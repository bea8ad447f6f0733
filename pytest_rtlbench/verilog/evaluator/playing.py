"""Playing stimulus to a design in the evaluator, as the generated comparison's driver does."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from pytest_rtlbench.verilog.evaluator.aliases import with_aliases
from pytest_rtlbench.verilog.evaluator.scheduler import Scheduler
from pytest_rtlbench.verilog.evaluator.signals import EndlessError, UnsupportedError
from pytest_rtlbench.verilog.evaluator.statements import bits_of
from pytest_rtlbench.verilog.hardware import hardware_text
from pytest_rtlbench.verilog.isolation import elaborates
from pytest_rtlbench.verilog.parser import elaborate
from pytest_rtlbench.verilog.ports import Port
from pytest_rtlbench.verilog.static_variables import remembering_function
from pytest_rtlbench.verilog.wrapper import standalone

_MOST_WORK, _ANY_NUMBER = 1_500_000, 2**32 - 1


class Effort(NamedTuple):
    """How far to go: until this much `work` is done, but at least for so many `steps`."""

    work: int
    steps: int = 0


class Playback(NamedTuple):
    """Stimulus, with the ports that it is for. A word holds all inputs, the first on top."""

    inputs: Sequence[Port]
    outputs: Sequence[Port]
    # The inputs that have a value from the start. The others are x until the first step.
    firsts: Mapping[str, int]
    # The bits of a word that move before the rest, as clocks do.
    early: int
    words: Sequence[int]
    # How many steps at the start do not count, since a reset is yet to make the registers known.
    resetting: int = 0
    # Whether logic follows the signals that its functions read, as hardware does.
    calls_wake: bool = False


class Evaluation(NamedTuple):
    """The outputs' bits for the steps that were evaluated, and the reason if it gave up."""

    outputs: bytes
    obstacle: str = ""
    # Whether that reason is a zero-delay loop.
    hangs: bool = False


@elaborates
def evaluate(
    source: str,
    top: str,
    parameters: Mapping[str, str],
    playback: Playback,
    effort: Effort,
    seed: int,
) -> Evaluation:
    """Play the stimulus until it ends, or until the effort is spent.

    `source` must be free of macros. With an odd `seed`, processes miss the inputs' first values,
    which the standard allows.
    """
    text = hardware_text(source, keeps_unique=False, keeps_checks=False)
    text, top, parameters = standalone(text, top, parameters)
    compilation = elaborate(text, parameters, top, lenient=True, steps=_ANY_NUMBER)
    if (local := with_aliases(text, compilation)) != text:
        compilation = elaborate(local, parameters, top, lenient=True, steps=_ANY_NUMBER)
    instances = compilation.getRoot().topInstances
    rows: list[str] = []
    try:
        if not instances:
            raise UnsupportedError(f"slang cannot elaborate {top}")
        if remembers := remembering_function(instances[0]):
            raise UnsupportedError(f"it {remembers}")
        _play(instances[0], playback, effort, seed, rows)
    except UnsupportedError as error:
        return Evaluation("".join(rows).encode(), str(error), isinstance(error, EndlessError))
    return Evaluation("".join(rows).encode())


def _play(top: Any, playback: Playback, effort: Effort, seed: int, rows: list[str]) -> None:
    signals = _signals_of_ports(top, [*playback.inputs, *playback.outputs])
    firsts = {signals[name]: _constant(signals[name], v) for name, v in playback.firsts.items()}
    unknown = {signals[p.name]: signals[p.name].type.defaultValue for p in playback.inputs}
    scheduler = Scheduler(top, seed, unknown | (firsts if seed % 2 else {}), playback.calls_wake)
    for signal, value in firsts.items():
        scheduler.set(signal, value)
    scheduler.settle()
    fields, offset = [], sum(port.width for port in playback.inputs)
    for port in playback.inputs:
        offset -= port.width
        fields.append((signals[port.name], offset, (2**port.width - 1) << offset))
    outputs = [scheduler.signals.values[signals[port.name]] for port in playback.outputs]

    def move(word: int, changed: int) -> None:
        for signal, offset, mask in fields:
            if changed & mask:
                scheduler.set(signal, _constant(signal, (word & mask) >> offset))
        scheduler.settle()

    last, early = None, playback.early
    for word in playback.words:
        if last is None:
            move(word, early)
            move(word, -1)
        else:
            move(word & early | last & ~early, (word ^ last) & early)
            move(word, (word ^ last) & ~early)
        row = "".join(map(bits_of, outputs))
        if not scheduler.stuck:
            scheduler.require_no_conflict()
        elif len(rows) < playback.resetting:
            row = "x" * len(row)
        else:
            raise next(iter(scheduler.stuck.values()))
        rows.append(row)
        last = word
        if scheduler.signals.work > _MOST_WORK:
            raise UnsupportedError("it takes the evaluator too long")
        if scheduler.signals.work + len(rows) > effort.work and len(rows) >= effort.steps:
            return


def _signals_of_ports(top: Any, wanted: list[Port]) -> dict[str, Any]:
    found = {
        port.name: port
        for port in top.body.portList
        if port.kind.name == "Port" and port.type.isIntegral and not port.internalExpr
    }
    shapes = {name: (port.direction.name, port.type.bitWidth) for name, port in found.items()}
    is_same = shapes == {p.wire: ("In" if p.is_input else "Out", p.width) for p in wanted}
    if not is_same or len(found) != len(top.body.portList):
        raise UnsupportedError("its ports are not the reference's, or not plain bits")
    return {port.name: found[port.wire].internalSymbol for port in wanted}


def _constant(signal: Any, value: int) -> Any:
    from pyslang import ConstantValue, SVInt

    width, is_signed = signal.type.bitWidth, signal.type.isSigned
    if width <= 64:
        return ConstantValue(SVInt(width, value, is_signed))
    return ConstantValue(SVInt(f"{width}'{'s' * is_signed}h{value:x}"))
