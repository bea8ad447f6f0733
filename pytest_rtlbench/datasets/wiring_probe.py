"""A short simulation that rules out nearly all the wirings of a module at once.

It has a copy of the module for each problem and each wiring of the inputs. The outputs need no
copies: what each one did is held against what each of the problem's outputs should do.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy
from msgspec.structs import replace

from pytest_rtlbench.datasets.wirings import Choices, Wiring, choices_for, declaration
from pytest_rtlbench.judging.harnesses.base import Testbench
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.player import Player
from pytest_rtlbench.judging.harnesses.recorded.recording import Recording, output_offset
from pytest_rtlbench.simulators.base import Simulator
from pytest_rtlbench.verilog.ports import Port

_TOP, _ANY = "rtlbench_probe", ord("x")
# The copies in one simulation have at most this many characters of code, and bits of outputs.
_MOST_CHARACTERS, _MOST_BITS = 200_000, 8192


class Candidate(NamedTuple):
    """A row's module with all that it uses, under names that no problem has."""

    name: str
    code: str
    ports: list[Port]


class Excerpt(NamedTuple):
    """The first steps of a reference's recording."""

    interface: Interface
    words: list[int]
    # A row for each step, with 0, 1 or z for each output bit, or x if it does not count.
    expected: Any


class Trial(NamedTuple):
    """One wiring of a module's inputs, and the steps to try it on."""

    excerpt: Excerpt
    inputs: Wiring


def excerpt_of(recording: Recording, steps: int) -> Excerpt:
    """Return the first steps of a recording. One that is too short is filled up."""
    interface, words = recording.interface, words_in(recording)[:steps]
    expected = numpy.full((steps, interface.output_bits), _ANY, dtype=numpy.uint8)
    expected[: len(words)] = _rows(recording.expected, interface.output_bits)[:steps]
    # Only the real test knows what counts before the first reset.
    expected[: recording.optional_steps] = _ANY
    return Excerpt(interface, words + words[-1:] * (steps - len(words)), expected)


def words_in(recording: Recording) -> list[int]:
    """Return the values of all inputs at each step of a recording."""
    stimulus, size = recording.stimulus, recording.interface.word_bytes
    return [int.from_bytes(stimulus[at : at + size]) for at in range(0, len(stimulus), size)]


def probe(
    simulator: Simulator, testbench: Testbench, module: Candidate, trials: list[Trial]
) -> list[Choices | None]:
    """Return for each trial, and each output of its problem, the module's outputs that did alike.

    A trial gives None if its simulation broke down. A module that does not compile raises
    DesignError. `testbench` is that of any of the problems, for the files that they give.
    """
    bits = sum(port.width for port in module.ports if not port.is_input)
    most = max(min(_MOST_CHARACTERS // len(module.code), _MOST_BITS // bits), 1)
    player = Player(replace(testbench, design_top=_TOP), simulator)
    found: list[Choices | None] = []
    for start in range(0, len(trials), most):
        found += _simulate(player, module, trials[start : start + most])
    return found


def _simulate(player: Player, module: Candidate, trials: list[Trial]) -> Iterator[Choices | None]:
    excerpts = list({id(trial.excerpt): trial.excerpt for trial in trials}.values())
    prefixes = {id(excerpt): f"p{number}_" for number, excerpt in enumerate(excerpts)}
    outputs = [port for port in module.ports if not port.is_input]
    copies, seen = [], list[Port]()
    for number, trial in enumerate(trials):
        prefix = prefixes[id(trial.excerpt)]
        wires = [f".{own.name}({prefix}{port.name})" for port, own in trial.inputs.items()]
        wires += [f".{own.name}(c{number}_{own.name})" for own in outputs]
        copies.append(f"  {module.name} copy{number} ({', '.join(wires)});\n")
        seen += [own._replace(name=f"c{number}_{own.name}") for own in outputs]
    interface = _side_by_side({prefixes[id(each)]: each.interface for each in excerpts}, seen)
    ports = ", ".join(map(declaration, interface.inputs + interface.outputs))
    code = f"{module.code}module {_TOP} ({ports});\n{''.join(copies)}endmodule\n"
    words = [0] * len(excerpts[0].words)
    for excerpt in excerpts:
        shift = excerpt.interface.input_bits
        words = [word << shift | own for word, own in zip(words, excerpt.words, strict=True)]
    written = _play(player, code, interface, words)
    if len(written) != len(words) * interface.output_bits:
        yield from [None] * len(trials)
        return
    by_copy = _rows(written, interface.output_bits).reshape(len(words), len(trials), -1)
    for number, trial in enumerate(trials):
        yield _alike_outputs(trial.excerpt, outputs, by_copy[:, number])


def _side_by_side(interfaces: dict[str, Interface], outputs: list[Port]) -> Interface:
    """Return one interface with the inputs of several, each under its own prefix."""
    inputs, clocks, enables, resets = list[Port](), list[str](), list[str](), dict[str, int]()
    for prefix, each in interfaces.items():
        inputs += [port._replace(name=prefix + port.name) for port in each.inputs]
        clocks += [prefix + name for name in each.clocks]
        enables += [prefix + name for name in each.enables]
        # The driver starts with these active, as it did when the reference was recorded.
        if not each.powers_up_apart:
            resets |= {prefix + name: level for name, level in each.resets.items()}
    return Interface(
        tuple(inputs),
        tuple(outputs),
        tuple(clocks),
        resets,
        enables=tuple(enables),
        has_delays=any(each.has_delays for each in interfaces.values()),
    )


def _play(player: Player, code: str, interface: Interface, words: list[int]) -> bytes:
    simulator, reference = player.simulator, player.testbench.reference
    assert reference
    source = simulator.preprocess(reference.with_code(code))
    program = player.compile(source, simulator.as_testbench(player.driver("driver.sv", interface)))
    run = player.play(program.silenced(), interface, interface.packed(words))
    return b"" if run.failure else run.outputs["outputs"]


def _alike_outputs(excerpt: Excerpt, outputs: list[Port], actual: Any) -> Choices:
    """Return the choices for each output, or stop at the first output that has none."""
    starts, bits = {}, 0
    for own in outputs:
        starts[own], bits = bits, bits + own.width
    alike: Choices = {}
    for port, choices in choices_for(excerpt.interface.outputs, outputs).items():
        start = output_offset(excerpt.interface, port)
        wanted = excerpt.expected[:, start : start + port.width]
        alike[port] = [
            own
            for own in choices
            if (
                (actual[:, starts[own] : starts[own] + own.width] == wanted) | (wanted == _ANY)
            ).all()
        ]
        if not alike[port]:
            break
    return alike


def _rows(outputs: bytes, width: int) -> Any:
    return numpy.frombuffer(outputs, dtype=numpy.uint8).reshape(-1, width)
