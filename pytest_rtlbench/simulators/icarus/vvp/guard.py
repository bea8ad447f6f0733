"""Refusing designs that would pass by reaching outside themselves.

Every check reads the elaborated image, where macros and layout are gone, and compares it with the
image that the reference solution gives.
"""

import re
from collections.abc import Callable

from pytest_rtlbench.records import SIMULATOR_LIMIT, Verdict
from pytest_rtlbench.simulators.base import DesignError, Program, RejectedError
from pytest_rtlbench.simulators.icarus.vvp.image import (
    LABEL,
    Image,
    Scope,
    Signal,
    image_of,
)
from pytest_rtlbench.simulators.icarus.vvp.switches import isolated
from pytest_rtlbench.simulators.icarus.vvp.writes import write_to
from pytest_rtlbench.support.text import some
from pytest_rtlbench.verilog.layout import blanked, with_suffix

# The compiler names a generate block that has no label, as the standard says.
_CAN_BE_RENAMED = re.compile(r"(?!genblk\d+$)\w[\w$]*")
# Plain events are left out, since the compiler shares equal ones between scopes.
_DEFINED = re.compile(r'\n([vL]\w+(?= \.)|E_\w+(?= \.event "))')

# It compiles the design again, with this change made to the testbench's text and top modules.
Recompile = Callable[[Callable[[str], str]], Program]


class Guard:
    """A guard over what one testbench keeps to itself, learnt from its image with the reference."""

    def __init__(self, program: Program, source: str, *, trusted: bool = True) -> None:
        """Where the reference does not compile, a design's own image stands in, not `trusted`."""
        reference = image_of(program)
        designs = [scope for scope in reference.scopes if scope.is_design]
        inside = [scope for scope in reference.scopes if scope.in_testbench]
        ports = {name: port[0] for scope in designs for name, port in scope.ports.items()}
        outputs = {
            signal.driver
            for scope in designs
            for name, signal in scope.signals.items()
            if ports.get(name, "input") != "input"
        }
        influenced = reference.downstream(outputs)
        self._inputs = {name for name, way in ports.items() if way == "input"}
        self._connected, self._stimulus = _connections(inside, designs)
        self._source = source
        self._parameters = {scope.path: scope.constants for scope in designs}
        self._instances = {scope.identifier for scope in designs}
        self._scopes = _named_scopes(reference)
        self._wiring = {
            name: _wiring(signal) if trusted else (False, 1)
            for name, signal in self._outside(reference).items()
            if signal.driver not in influenced and (trusted or signal.drivers)
        }
        self._draws = set(re.findall(r"\$u?random", source))
        names = {scope.identifier for scope in inside + designs} if inside else set()
        own_modules = set(re.findall(r"\bmodule\s+(\w+)", blanked(source)))
        names.update(own_modules)
        if inside:
            # A port left for `.*` to connect could name any signal beside the design.
            names.update(inside[0].signals)
        design_modules = re.findall(r'\.scope module, "\S+" "(\w+)"', reference.text)
        names -= ports.keys() | (set(design_modules) - own_modules)
        self._private_names = set(filter(_CAN_BE_RENAMED.fullmatch, names))

    def _outside(self, image: Image) -> dict[str, Signal]:
        """The testbench's signals, and the design's inputs."""
        found: dict[str, Signal] = {}
        for scope in image.scopes:
            if scope.path in self._scopes or scope.path == "$unit":
                found |= _signals_of([scope])
            elif scope.is_design:
                found |= {
                    f"{scope.path}.{name}": self._as_an_input(signal, image)
                    for name, signal in scope.signals.items()
                    if name in self._inputs
                }
        return found

    def _as_an_input(self, signal: Signal, image: Image) -> Signal:
        if not self._scopes:
            # cocotb sets it, and an `input var` counts as its own driver.
            return signal._replace(drivers=0) if signal.is_undriven else signal
        # A port may stand for another net than the one of its name, which a testbench may read.
        own = (scope.text for scope in image.scopes if not scope.in_testbench)
        array = image.array_of_word.get(signal.driver)
        source = array or signal.driver
        if (array or source[0] == "L") and any(f"\n{source} ." in text for text in own):
            return signal._replace(drivers=signal.drivers + 1)
        return signal

    def admitted(self, program: Program, design: str, secret: str, compile: Recompile) -> Program:
        """Check a design's program, and give the one that is to be run.

        `design` is its preprocessed text, so a name that is not in it cannot be used by it.
        """
        image = runnable = image_of(program)
        # A name may follow a number with no space between, as in `#0psname`.
        words, names = set(re.findall(r"[\w$]+", design, re.ASCII)), tuple(self._private_names)
        if any(word.endswith(names) for word in words):
            runnable = self._with_hidden_names(image, secret, compile)
            # A design can tell the two apart, so the one that is run is the one to check.
            image = _with_plain_names(runnable, secret)
        self._refuse_uses_of_open_scopes(image, design)
        switched = self._switched_inputs(image)
        self._check(image.with_text(isolated(image.text, switched)) if switched else image)
        if switched:
            runnable = runnable.with_text(isolated(runnable.text, switched))
        return self.with_isolated_rng(runnable)

    def _with_hidden_names(self, image: Image, secret: str, compile: Recompile) -> Image:
        """Compile the same design with a testbench whose private names it cannot know."""
        names, said = self._private_names, ""
        try:
            hidden = image_of(
                compile(lambda text: with_suffix(text, names, secret, self._instances))
            )
            # Icarus takes $bits of an unknown name for 0, so compiling is not enough.
            if hidden.text.count("\n") == image.text.count("\n"):
                hidden.hidden_names, hidden.given_files = frozenset(names), image.given_files
                return hidden
        except DesignError as error:
            said = ": " + error.verdict.message.partition("\n")[0]
        raise RejectedError(
            f"it uses the reference or the testbench, and does not elaborate alone{said}"
        )

    def _refuse_uses_of_open_scopes(self, image: Image, design: str) -> None:
        """Some scopes cannot be renamed: those with no label, or with the name of a port."""
        inside = [scope for scope in image.scopes if scope.in_testbench]
        scopes = [scope for scope in inside if scope.identifier not in self._private_names]
        scopes = [scope for scope in scopes if scope.identifier in design]
        if not scopes:
            return
        owners = {
            label: scope.name
            for scope in scopes
            for label in (scope.label, *_DEFINED.findall(scope.text))
        }
        tops = [scope for scope in image.scopes if scope.is_design]
        for name, net in _signals_of(inside + tops).items():
            if name in self._stimulus:
                owners.pop(net.driver, None)
        # Continuous logic reads a net's driver, which may be in any other scope.
        for scope in scopes:
            nets = _signals_of([scope]).items()
            owners |= {net.driver: scope.name for name, net in nets if name not in self._connected}
        paths = tuple(f"{top.path}." for top in tops)
        own = {scope.label for scope in image.scopes if f"{scope.path}.".startswith(paths)}
        for label, code in image.code():
            if label in own and (used := owners.keys() & LABEL.findall(code)):
                raise RejectedError(f"it uses {owners[min(used)]}, which belongs to the testbench")

    def changed_parameters(self, program: Program, python: str) -> dict[str, float | str]:
        """Give the reference's value of each parameter that the test reads and the design changes.

        `python` is the text of the cocotb tests, if there are any.
        """
        changed = {}
        for scope in image_of(program).scopes:
            wanted = self._parameters.get(scope.path, {})
            found = scope.constants if wanted else {}
            for name, right in wanted.items():
                if name in found:
                    differs = not found[name].holds(right.value)
                else:
                    # A variable or a member of an enum can be read in its place.
                    differs = f'"{name}"' in scope.text
                if differs and not right.is_local and self._is_read(name, python):
                    changed[name] = right.value
        return changed

    def _is_read(self, name: str, python: str) -> bool:
        """Whether the test names it in the design, as in `u[0].N`, `dut.N` or `dut["N"]`."""
        handles = {"dut", "top", *re.findall(r"async def \w+\(\s*(?!self\b)(\w+)", python)}
        owners = "|".join(map(re.escape, handles | self._instances))
        member = rf"""\b(?:{owners})(?:(?:\[\w+\])?\.|\[["']|, *["']){re.escape(name)}\b"""
        return bool(re.search(member, python + self._source))

    def _switched_inputs(self, image: Image) -> dict[str, str]:
        if " .island " not in image.text:
            return {}
        return {
            signal.driver: name
            for name, signal in self._outside(image).items()
            if signal.driver.startswith("p") and self._wiring.get(name, (True,))[0] is False
        }

    def _check(self, image: Image) -> None:
        if _named_scopes(image) != self._scopes:
            raise RejectedError("it replaces a part of the testbench")
        protected: dict[str, str] = {}
        for name, signal in self._outside(image).items():
            if name in self._wiring:
                if _wiring(signal) != self._wiring[name]:
                    _refuse_input_variables(image)
                    raise RejectedError(f"it drives {name}, which belongs to the testbench")
                other = protected.setdefault(signal.driver, name)
                # Inputs that cocotb sets have no drivers to count.
                if other != name and not self._scopes:
                    raise RejectedError(f"it joins {other} to {name}, and both are inputs")
        called = {call.name for call in image.design_calls}
        if "$urandom_range" in called and "$urandom" in self._draws:
            raise RejectedError("its $urandom_range would change the testbench's stimulus")
        if reason := write_to(image, protected):
            raise RejectedError(reason)

    def with_isolated_rng(self, program: Program) -> Program:
        """A copy in which the design's random draws cannot steer the stimulus."""
        image, parts, position = image_of(program), [], 0
        for call in image.design_calls:
            seeded = call.name == "$random" and LABEL.search(call.arguments)
            if call.name in self._draws and not seeded:
                parts += [image.text[position : call.start], "$mti_random"]
                position = call.start + len(call.name)
        return image.with_text("".join(parts) + image.text[position:]) if parts else image


def _with_plain_names(image: Image, secret: str) -> Image:
    def plain(found: re.Match[str]) -> str:
        return found[1] if found[1] in image.hidden_names else found[0]

    return image.with_text(re.sub(rf'(?<=")([\w$]+){secret}(?=["\[])', plain, image.text))


def _refuse_input_variables(image: Image) -> None:
    """Raise DesignError if an `input var` may be what drives the testbench's net."""
    variables = {
        signal.driver: name
        for scope in image.scopes
        if not scope.in_testbench and scope.kind == "module"
        for name, signal in scope.inputs.items()
        if signal.label == signal.driver
    }
    if reason := write_to(image, variables):
        raise RejectedError(reason)
    if variables:
        message = f"Icarus cannot connect a net to the `input var` {some(variables.values())}"
        raise DesignError(Verdict("compile_error", message, SIMULATOR_LIMIT, reason="input var"))


def _connections(inside: list[Scope], designs: list[Scope]) -> tuple[set[str], set[str]]:
    """Give the testbench's signals that are connected to a port, and those that a design reads.

    For an input that is connected to an expression, the port itself stands among the latter.
    """
    nets, connected, stimulus = _signals_of(inside), set[str](), set[str]()
    for scope in designs:
        signals = scope.signals
        for name, (direction, _) in scope.ports.items():
            driver = signals[name].driver if name in signals else None
            found = {path for path, net in nets.items() if net.driver == driver}
            connected |= found
            if direction != "output":
                stimulus |= found or {f"{scope.path}.{name}"}
    return connected, stimulus


def _signals_of(scopes: list[Scope]) -> dict[str, Signal]:
    return {
        f"{scope.path}.{name}": signal
        for scope in scopes
        for name, signal in (scope.signals | scope.words).items()
    }


def _named_scopes(image: Image) -> set[str]:
    # The compiler numbers unnamed blocks, and a design's own blocks shift those numbers.
    return {scope.path for scope in image.scopes if scope.in_testbench and "$" not in scope.path}


def _wiring(signal: Signal) -> tuple[bool, int]:
    resolved_or_switched = signal.driver.startswith(("RS_", "p"))
    return resolved_or_switched, signal.drivers
