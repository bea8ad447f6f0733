"""The standard's event queue: a design's processes, what wakes them, and the order of updates."""

from collections.abc import Callable, Iterable
from random import Random
from typing import Any

from pytest_rtlbench.verilog.dataflow import tested_by
from pytest_rtlbench.verilog.evaluator.gates import gate_action
from pytest_rtlbench.verilog.evaluator.signals import (
    EndlessError,
    NoValueError,
    Signals,
    UnsupportedError,
    converted,
)
from pytest_rtlbench.verilog.evaluator.statements import Action, Statements, bits_of
from pytest_rtlbench.verilog.uses import uses_of, uses_with_calls

_SCOPES = ("GenerateBlock", "GenerateBlockArray", "InstanceArray")
_NOT_MODELLED = ("UninstantiatedDef", "InterfacePort", "NetAlias", "MultiPort")
_RISES = {"01", "0x", "0z", "x1", "z1"}
_FALLS = {"10", "1x", "1z", "x0", "z0"}
_EDGES = {"PosEdge": _RISES, "NegEdge": _FALLS, "BothEdges": _RISES | _FALLS}
_MOST_RUNS_IN_A_MOMENT = 50_000
# In units of time. A generated comparison waits longer than this.
_LONGEST_SETTLING = 10


class _Process:
    """A process or a continuous assignment, and the signals that it may set at once."""

    __slots__ = ("is_combinational", "is_continuous", "is_ready", "run", "targets")

    def __init__(self, run: Action, targets: Iterable[Any], *, is_continuous: bool) -> None:
        self.run, self.targets, self.is_continuous = run, tuple(targets), is_continuous
        self.is_combinational, self.is_ready = is_continuous, False


class Scheduler:
    """One simulation of a design.

    The standard lets ready processes run in any order, so `seed` draws one. A race then shows as a
    difference between seeds.
    """

    def __init__(self, top: Any, seed: int, inputs: dict[Any, Any], calls_wake: bool) -> None:
        """`inputs` has the value of each input before any process starts."""
        self.signals = Signals(top)
        # It gives what an `assign` or an `@*` waits for.
        self._uses = uses_with_calls if calls_wake else uses_of
        self._statements, self._draw = Statements(self.signals), Random(seed).random
        # The combinational processes whose last run slang could not finish.
        self.stuck: dict[_Process, NoValueError] = {}
        self._ready: list[_Process] = []
        # The continuous assignments that wait for their delays, with the times when those end.
        self._delayed: dict[_Process, int] = {}
        self._drivers: dict[Any, list[_Process]] = {}
        # For each signal, the processes that wait on it, with a test of whether their event came.
        self._waiting: dict[Any, list[tuple[_Process, Callable[[], bool] | None]]] = {}
        members = list(_members(top.body))
        self._declare(members)
        for signal, value in inputs.items():
            self.signals.set(signal, value)
        self._members = set(self.signals.values)
        for member in members:
            self._add(member)
        self._seen = {signal: hash(self.signals.values[signal]) for signal in self._waiting}
        self._shared = {
            driver: None for each in self._drivers.values() if len(each) > 1 for driver in each
        }

    def set(self, signal: Any, value: Any) -> None:
        """Change an input. Nothing runs before `settle`."""
        self.signals.set(signal, value)
        self._wake((signal,), None)

    def settle(self) -> None:
        """Run until nothing is left to do, which must be before the inputs change again."""
        signals, delayed = self.signals, self._delayed
        signals.now = 0
        self._finish_the_moment()
        while signals.pending or delayed:
            signals.now = min([*signals.pending, *delayed.values()])
            if signals.now > _LONGEST_SETTLING:
                raise UnsupportedError("it has a delay that outlasts a step")
            for process in [each for each, time in delayed.items() if time == signals.now]:
                del delayed[process]
                self._start(process)
            self._finish_the_moment()

    def _finish_the_moment(self) -> None:
        signals, ready, stuck, runs = self.signals, self._ready, self.stuck, 0
        while True:
            while ready:
                process = ready.pop(int(self._draw() * len(ready)))
                process.is_ready = False
                try:
                    process.run()
                    stuck.pop(process, None)
                except NoValueError as error:
                    if not process.is_combinational:
                        raise
                    stuck[process] = error
                self._wake(process.targets, None if process.is_continuous else process)
                runs += 1
                if runs > _MOST_RUNS_IN_A_MOMENT:
                    raise EndlessError("its signals do not settle")
            if not (due := signals.pending.pop(signals.now, None)):
                break
            for place, value, targets in due:
                place.store(value)
                self._wake(targets, None)
            signals.work += len(due)
        signals.work += runs

    def require_no_conflict(self) -> None:
        """Drivers of one net's bits need strengths, unless each still finds its own value there."""
        values = self.signals.values
        for driver in self._shared:
            before = [hash(values[target]) for target in driver.targets]
            driver.run()
            if before != [hash(values[target]) for target in driver.targets]:
                raise UnsupportedError("one of its signals has two drivers")
        self.signals.work += len(self._shared)

    def _wake(self, signals: tuple[Any, ...], running: _Process | None) -> None:
        """A process that is running is not waiting, so it cannot wake itself."""
        seen, values = self._seen, self.signals.values
        for signal in signals:
            if signal in seen and seen[signal] != (now := hash(values[signal])):
                seen[signal] = now
                for process, has_come in self._waiting[signal]:
                    is_woken = not has_come or has_come()
                    if is_woken and not process.is_ready and process is not running:
                        process.is_ready = True
                        self._ready.append(process)

    def _declare(self, members: list[Any]) -> None:
        signals = [each for each in members if each.kind.name in ("Variable", "Net")]
        for signal in signals:
            if signal.kind.name == "Net" and signal.netType.name not in ("wire", "tri", "uwire"):
                raise UnsupportedError(f"it has a net of the type {signal.netType.name}")
            self.signals.declare(signal)
        firsts = [(each, each.initializer) for each in signals if each.kind.name == "Variable"]
        firsts += [(e.internalSymbol, e.initializer) for e in members if _is_output(e)]
        for variable, first in firsts:
            if first:
                self.signals.set(variable, self._statements.value(first)())

    def _add(self, member: Any) -> None:
        kind = member.kind.name
        if kind in _NOT_MODELLED:
            raise UnsupportedError(
                f"it has an unknown module, an interface or an alias, {member.name}"
            )
        if kind == "Net" and member.initializer:
            self._drive(member, member.initializer, member.delay)
        elif kind == "Net" and member.delay:
            raise UnsupportedError("it has a delay on a net")
        elif kind == "ContinuousAssign":
            run, assignment = self._statements.expression(member.assignment), member.assignment
            targets = uses_with_calls(assignment).writes
            self._continuous(run, self._uses(assignment).reads, targets, member.delay)
        elif kind == "PrimitiveInstance":
            pins = [uses_of(pin) for pin in member.portConnections]
            reads = [signal for pin in pins for signal in pin.reads]
            targets = {signal: None for pin in pins for signal in pin.writes}
            self._continuous(gate_action(member, self.signals), reads, targets, member.delay)
        elif kind == "Instance":
            for connection in member.portConnections:
                self._connect(connection.port, connection.expression)
        elif kind == "ProceduralBlock":
            self._procedure(member.procedureKind.name, member.body)

    def _connect(self, port: Any, outside: Any) -> None:
        inside, signals = getattr(port, "internalSymbol", None), self.signals
        if not inside or port.internalExpr or port.direction.name not in ("In", "Out"):
            raise UnsupportedError(f"its port {port.name} is no plain input or output")
        if outside and port.direction.name == "In":
            self._drive(inside, outside)
        elif outside:

            def run() -> None:
                value = converted(signals.values[inside], outside.right)
                signals.place_of(outside.left).store(value)

            self._continuous(run, [inside], uses_of(outside).writes)

    def _drive(self, signal: Any, expression: Any, timing: Any = None) -> None:
        value, set_value = self._statements.value(expression), self.signals.set
        reads, targets = self._uses(expression).reads, [signal, *uses_with_calls(expression).writes]
        self._continuous(lambda: set_value(signal, value()), reads, targets, timing)

    def _continuous(
        self, run: Action, reads: Iterable[Any], targets: Iterable[Any], timing: Any = None
    ) -> None:
        process = _Process(run, self._declared(targets), is_continuous=True)
        for target in process.targets:
            self._drivers.setdefault(target, []).append(process)
        woken = process
        if delay := self.signals.delay_of(timing):
            # Each change puts it off anew, so a pulse that is shorter than the delay is lost.
            def put_off() -> None:
                self._delayed[process] = self.signals.now + delay

            woken = _Process(put_off, (), is_continuous=True)
        self._wait(woken, reads)
        self._start(woken)

    def _procedure(self, kind: str, body: Any) -> None:
        if kind == "Final":
            return
        timing = None
        if kind in ("Always", "AlwaysFF"):
            while body.kind.name == "Block" and body.body.kind.name in ("Block", "Timed"):
                body = body.body
            if body.kind.name != "Timed":
                raise UnsupportedError("it has a process that waits inside, or never")
            body, timing = body.stmt, body.timing
        run, used = self._statements.action(body), uses_with_calls(body)
        process = _Process(run, self._declared(used.writes), is_continuous=False)
        process.is_combinational = kind != "Initial" and not (timing and tested_by(timing))
        if not timing:
            # An always_comb does not wait for what it sets itself.
            reads = [each for each in used.reads if each not in used.whole_writes]
            self._wait(process, () if kind == "Initial" else reads)
            self._start(process)
        elif timing.kind.name == "ImplicitEvent":
            self._wait(process, self._uses(body).reads)
        else:
            for event in timing.events if timing.kind.name == "EventList" else [timing]:
                has_come = self._event(event)
                self._wait(process, uses_of(event.expr).reads, has_come)

    def _event(self, event: Any) -> Callable[[], bool]:
        if event.kind.name != "SignalEvent":
            raise UnsupportedError("it has a delay")
        value, edges = self._statements.value(event.expr), _EDGES.get(event.edge.name)
        condition = self._statements.value(event.iffCondition) if event.iffCondition else None

        def look() -> str:
            return bits_of(value())[-1] if edges else str(hash(value()))

        last = look()

        def has_come() -> bool:
            nonlocal last
            before, last = last, look()
            has_moved = before + last in edges if edges else before != last
            return has_moved and (not condition or condition().isTrue())

        return has_come

    def _wait(
        self, process: _Process, reads: Iterable[Any], has_come: Callable[[], bool] | None = None
    ) -> None:
        for signal in self._declared(reads):
            self._waiting.setdefault(signal, []).append((process, has_come))

    def _start(self, process: _Process) -> None:
        process.is_ready = True
        self._ready.append(process)

    def _declared(self, signals: Iterable[Any]) -> list[Any]:
        """The variables of blocks and subroutines are their own, and wake nothing."""
        return [each for each in signals if each in self._members]


def _is_output(member: Any) -> bool:
    return bool(member.kind.name == "Port" and member.direction.name == "Out")


def _members(scope: Any) -> Iterable[Any]:
    """All that a module holds, with its instances and its generate blocks."""
    for member in scope:
        yield member
        if member.kind.name == "Instance":
            yield from _members(member.body)
        elif member.kind.name in _SCOPES and not getattr(member, "isUninstantiated", False):
            yield from _members(member)
