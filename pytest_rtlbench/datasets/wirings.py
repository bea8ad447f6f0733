"""The ways to connect a module's ports to a problem's, whatever they are called."""

from collections.abc import Iterator, Mapping, Sequence

from rapidfuzz.fuzz import ratio

from pytest_rtlbench.verilog.ports import Port

# For each port of a problem, the port of a module that stands for it.
Wiring = dict[Port, Port]
# For each port of a problem, the ports of a module that may stand for it.
Choices = dict[Port, list[Port]]
# Names that are less alike than this, in percent, say nothing about their ports.
_LEAST_LIKENESS = 50


def choices_for(wanted: Sequence[Port], own: Sequence[Port]) -> Choices:
    """Return, for each wanted port, the own ones of its direction and width, in their order."""
    return {
        port: [each for each in own if (each.is_input, each.width) == (port.is_input, port.width)]
        for port in sorted(wanted, key=lambda port: port.position)
    }


def wirings(choices: Choices) -> Iterator[Wiring]:
    """Yield every wiring once: first that by the names, then that by the order, then the rest."""
    by_name = {
        port: sorted(own, key=lambda each: -_likeness(port, each)) for port, own in choices.items()
    }
    # The ports that are surest of their partners choose first, and so change them last.
    surest = sorted(by_name, key=lambda p: -max((_likeness(p, x) for x in by_name[p]), default=0))
    likely = _completions({}, {port: by_name[port] for port in surest})
    if (first := next(likely, None)) is None:
        return
    yield first
    in_order = next(_completions({}, choices))
    if in_order != first:
        yield in_order
    yield from (wiring for wiring in likely if wiring != in_order)


def _likeness(wanted: Port, own: Port) -> float:
    if wanted.name == own.name:
        return 101
    return ratio(wanted.name.lower(), own.name.lower(), score_cutoff=_LEAST_LIKENESS)


def _completions(wiring: Wiring, left: Choices) -> Iterator[Wiring]:
    if not left:
        yield wiring
        return
    # Without this look ahead, a dozen ports that lack one partner would take hours to rule out.
    if not _can_be_completed(left):
        return
    port, *later = left
    for own in left[port]:
        rest = {each: [other for other in left[each] if other != own] for each in later}
        yield from _completions(wiring | {port: own}, rest)


def _can_be_completed(choices: Choices) -> bool:
    """Return whether every port can have a partner of its own. This is Kuhn's algorithm."""
    taken_by: dict[Port, Port] = {}

    def place(port: Port, tried: set[Port]) -> bool:
        for own in choices[port]:
            if own not in tried:
                tried.add(own)
                if own not in taken_by or place(taken_by[own], tried):
                    taken_by[own] = port
                    return True
        return False

    return all(place(port, set()) for port in choices)


def adapter(name: str, parameters: Mapping[str, str], inner: str, wiring: Wiring) -> str:
    """Return a module with a problem's name and ports, which only holds the module `inner`.

    It accepts the problem's `parameters`, since a testbench may set them, and ignores them.
    """
    wanted = sorted(wiring, key=lambda port: port.position)
    settable = ", ".join(f"parameter {key} = {value}" for key, value in parameters.items())
    heading = f"{name} #({settable})" if settable else name
    connections = ", ".join(f".{wiring[port].name}({port.name})" for port in wanted)
    return (
        f"module {heading} ({', '.join(map(declaration, wanted))});\n"
        f"  {inner} rtlbench_inner ({connections});\nendmodule\n"
    )


def declaration(port: Port) -> str:
    return f"{'input' if port.is_input else 'output'} wire [{port.width - 1}:0] {port.name}"
