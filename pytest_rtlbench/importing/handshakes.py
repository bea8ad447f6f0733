"""Finding the outputs that count only while a valid signal is high.

A protocol is an agreement that no experiment can show, so its names are read. The result is written
into problem.yaml, for a person to check. In doubt, an output counts at all times.
"""

import re
from collections.abc import Callable

from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.recording import Recording, columns, moves
from pytest_rtlbench.verilog.ports import Port

_DIRECTION = re.compile(r"^(?:io_|[io]_)|_(?:[io]|in|out)$")
_VALID = re.compile(r"(?<!in)valid|vld")
_READY = re.compile(r"ready|rdy")
# What AXI, AXI4-Stream, Avalon-ST and plain streams carry.
_PAYLOAD = re.compile(
    r"[rw]?data|dat|payload|bits\w*|keep|strb|last|id|idx|dest|user|addr|burst|prot|qos|region"
    r"|resp|[se]op|(?:start|end)ofpacket|channel"
)
# AXI's too, but beside a bare `valid` they may as well give a FIFO's state.
_PAYLOAD_WITH_A_PREFIX = ("len", "size", "lock", "cache")


def valid_when(interface: Interface, record: Callable[[], Recording | None]) -> dict[str, str]:
    """`record` runs the reference with every output counting."""
    carried = {field for _, _, field in _carried(interface.inputs)}
    names = {_plain(port) for port in interface.inputs}
    rules, in_doubt = _of_a_bus(interface), {}
    for port, valid, field in _carried(interface.outputs):
        has_ready = any(_VALID.sub(word, _plain(valid)) in names for word in ("ready", "rdy"))
        is_payload = bool(_PAYLOAD.fullmatch(field)) or not field
        is_named_after = _plain(port) != field
        if field in _PAYLOAD_WITH_A_PREFIX and is_named_after:
            is_payload = True
        # With a clock, such an output may be a count of errors, which is read at any time.
        is_a_result = is_named_after and port.width > 1 and not interface.clocks
        if has_ready and (is_payload or field in carried):
            rules[port.name] = valid.name
        elif not has_ready and (is_payload or is_a_result):
            in_doubt[port] = valid
    recording = record() if in_doubt else None
    for port, valid in in_doubt.items() if recording else ():
        if recording and _is_left_over(recording, port, valid):
            rules[port.name] = valid.name
    return {port.name: rules[port.name] for port in interface.outputs if port.name in rules}


def _of_a_bus(interface: Interface) -> dict[str, str]:
    """The data that an APB or a Wishbone slave returns."""
    inputs = {_plain(port): port.name for port in interface.inputs}
    outputs = {_plain(port): port.name for port in interface.outputs}
    rules = {}
    for plain, name in outputs.items():
        if plain.endswith("prdata"):
            select, enable, write, ready = (
                plain.removesuffix("rdata") + each for each in ("sel", "enable", "write", "ready")
            )
            if {select, enable, write} <= inputs.keys():
                rules[name] = f"{inputs[select]} && {inputs[enable]} && !{inputs[write]}"
                rules[name] += f" && {outputs[ready]}" if ready in outputs else ""
        elif plain.endswith("dat"):
            strobe, acknowledge = (plain.removesuffix("dat") + each for each in ("stb", "ack"))
            if strobe in inputs and acknowledge in outputs:
                rules[name] = outputs[acknowledge]
    return rules


def _plain(port: Port) -> str:
    return _DIRECTION.sub("", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", port.name).lower())


def _carried(ports: tuple[Port, ...]) -> list[tuple[Port, Port, str]]:
    """Each port that is named like a valid signal, with that signal and the rest of its name."""
    valids = [port for port in ports if _VALID.search(_plain(port))]
    found = []
    for port in ports:
        if port in valids or _READY.search(_plain(port)):
            continue
        fields = []
        for valid in valids:
            before, after = _VALID.split(_plain(valid), 1)
            name = _plain(port) + "_" * (_plain(port) + "_" == before)
            if name.startswith(before) and name.endswith(after):
                fields.append((name.removeprefix(before).removesuffix(after), valid))
        if fields:
            field, valid = min(fields, key=lambda each: len(each[0]))
            found.append((port, valid, field))
    return found


def _is_left_over(recording: Recording, port: Port, valid: Port) -> bool:
    """Whether the reference takes no trouble over the output while it is not valid.

    One that it holds at zero then is meant to be zero. One that moves only then is no payload.
    """
    expected, interface = recording.expected, recording.interface
    flags = zip(*columns(interface, expected, valid), strict=True)
    is_valid = [ord("1") in levels for levels in flags]
    bits = columns(interface, expected, port)

    def while_valid_is(level: bool) -> list[bytes]:
        return [bytes(b for b, v in zip(bit, is_valid, strict=True) if v == level) for bit in bits]

    if any(is_valid) and not any(map(moves, while_valid_is(True))):
        return False
    return any(bit.strip(b"0x") for bit in while_valid_is(False))
