"""Finding the outputs that count only while a valid signal is high.

A protocol is an agreement that no experiment can show, so its names are read. The result is written
into problem.yaml, for a person to check. In doubt, an output counts at all times.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.judging.harnesses.recorded.recording import Recording, columns, moves
from pytest_rtlbench.verilog.ports import Port

_DIRECTION = re.compile(r"^(?:io_|[io]_)|_(?:[io]|in|out)$")
# A bus of two structs has one for each direction.
_HALF = re.compile(r"(?:^|_)(?:req|request|resp?|rsp|response)(?=_|$)")
_VALID = re.compile(r"(?<!in)valid|vld")
_READY = re.compile(r"ready|rdy")
_CONTROL = re.compile(f"{_VALID.pattern}|{_READY.pattern}|psel")
# What AXI, AXI4-Stream, Avalon-ST and plain streams carry.
_PAYLOAD = re.compile(
    r"[rw]?data|dat|payload|bits\w*|keep|strb|last|id|idx|dest|user|addr|burst|prot|qos|region"
    r"|resp|[se]op|(?:start|end)ofpacket|channel"
)
# AXI's too, but beside a bare `valid` they may as well give a FIFO's state.
_PAYLOAD_WITH_A_PREFIX = ("len", "size", "lock", "cache")


class _Signal(NamedTuple):
    """A port, or a member of a struct in one."""

    name: str
    # Its name in small letters and with underscores, without what only tells its direction.
    plain: str
    port: Port
    # The place of its highest bit, counted from the port's.
    start: int
    width: int


def valid_when(interfaces: list[Interface], recordings: Iterable[Recording]) -> dict[str, str]:
    """There is an interface for each set of parameters. In `recordings` every output counts."""
    found = [_rules(each) for each in interfaces]
    rules = {key: rule for own, _ in found for key, rule in own.items()}
    for recording in recordings if any(in_doubt for _, in_doubt in found) else ():
        for signal, valid in _rules(recording.interface)[1]:
            if _is_left_over(recording, signal, valid):
                rules[_for_each(signal.name)] = _for_each(valid.name)
        if all(_for_each(signal.name) in rules for _, own in found for signal, _ in own):
            break
    # A rule for each lane needs no other, and a rule must fit the ports of every set.
    names = [{_for_each(each.name) for each in _signals(own.outputs)} for own in interfaces]
    return {
        key: rule
        for key, rule in rules.items()
        if f"{key}[*]" not in rules and all(key.removesuffix("[*]") in own for own in names)
    }


def _rules(interface: Interface) -> tuple[dict[str, str], list[tuple[_Signal, _Signal]]]:
    """Give the rules that the names alone tell, and the outputs that are in doubt."""
    inputs, outputs = list(_signals(interface.inputs)), list(_signals(interface.outputs))
    carried = {field: each.width / valid.width for each, valid, field in _carried(inputs)}
    names, rules, in_doubt = {each.plain for each in inputs}, _of_a_bus(inputs, outputs), []
    # Outputs may also share their data, and have only a valid signal each.
    with_lanes = [
        valid
        for signal, valid, field in _carried(outputs)
        if valid.width > 1 and carried.get(field) == signal.width / valid.width
    ]
    for signal, valid, field in _carried(outputs):
        has_ready = any(_VALID.sub(word, valid.plain) in names for word in ("ready", "rdy"))
        is_payload = bool(_PAYLOAD.fullmatch(field)) or not field
        is_named_after = signal.plain != field
        if field in _PAYLOAD_WITH_A_PREFIX and is_named_after:
            is_payload = True
        # With a clock, such an output may be a count of errors, which is read at any time.
        is_a_result = is_named_after and signal.width > 1 and not interface.clocks
        if has_ready and (is_payload or field in carried):
            has_lanes = valid in with_lanes and signal.width % valid.width == 0
            lanes = "[*]" * (has_lanes and "[" not in signal.name)
            rules[_for_each(signal.name) + lanes] = _for_each(valid.name) + lanes
        elif not has_ready and (is_payload or is_a_result):
            in_doubt.append((signal, valid))
    return rules, in_doubt


def _of_a_bus(inputs: list[_Signal], outputs: list[_Signal]) -> dict[str, str]:
    """What an APB slave returns and its master asks, and the data of a Wishbone slave."""
    given = {each.plain: _for_each(each.name) for each in inputs}
    own = {each.plain: _for_each(each.name) for each in outputs}
    rules = {}
    for plain, name in own.items():
        if plain.endswith("prdata"):
            select, enable, write, ready = (
                plain.removesuffix("rdata") + each for each in ("sel", "enable", "write", "ready")
            )
            if {select, enable, write} <= given.keys():
                rules[name] = f"{given[select]} && {given[enable]} && !{given[write]}"
                rules[name] += f" && {own[ready]}" if ready in own else ""
        elif found := re.fullmatch(r"(.*p)(addr|prot|write|wdata|strb)", plain):
            if f"{found[1]}sel" in own and f"{found[1]}enable" in own:
                rules[name] = own[f"{found[1]}sel"]
        elif plain.endswith("dat"):
            strobe, acknowledge = (plain.removesuffix("dat") + each for each in ("stb", "ack"))
            if strobe in given and acknowledge in own:
                rules[name] = own[acknowledge]
    return rules


def _signals(ports: tuple[Port, ...]) -> Iterator[_Signal]:
    for port in ports:
        plain, members = _plain(port.wire), []
        for path, start, leaf in port.layout.leaves():
            words = [_HALF.sub("", plain), *map(_plain, re.findall(r"\w+", path))]
            members.append(
                _Signal(port.name + path, "_".join(filter(None, words)), port, start, leaf.width)
            )
        # A struct with no handshake in it is data.
        if any(
            "." in each.name.removeprefix(port.name) and _CONTROL.search(each.plain)
            for each in members
        ):
            yield from members
        else:
            yield _Signal(port.name, plain, port, 0, port.width)


def _for_each(name: str) -> str:
    """The size of an array may change with the parameters."""
    return re.sub(r"\[\d+\]", "[*]", name, count=1)


def _plain(name: str) -> str:
    return _DIRECTION.sub("", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def _carried(signals: list[_Signal]) -> list[tuple[_Signal, _Signal, str]]:
    """Each one that is named like a valid signal, with that signal and the rest of its name."""
    valids = [each for each in signals if _VALID.search(each.plain)]
    found = []
    for signal in signals:
        if signal in valids or _READY.search(signal.plain):
            continue
        fields = []
        for valid in valids:
            before, after = _VALID.split(valid.plain, 1)
            name = signal.plain + "_" * (signal.plain + "_" == before)
            if name.startswith(before) and name.endswith(after):
                fields.append((name.removeprefix(before).removesuffix(after), valid))
        if fields:
            field, valid = min(fields, key=lambda each: len(each[0]))
            found.append((signal, valid, field))
    return found


def _is_left_over(recording: Recording, signal: _Signal, valid: _Signal) -> bool:
    """Whether the reference takes no trouble over the output while it is not valid.

    One that it holds at zero then is meant to be zero. One that moves only then is no payload.
    """
    expected, interface = recording.expected, recording.interface

    def bits_of(own: _Signal) -> list[bytes]:
        return columns(interface, expected, own.port)[own.start : own.start + own.width]

    flags = zip(*bits_of(valid), strict=True)
    is_valid = [ord("1") in levels for levels in flags]
    bits = bits_of(signal)

    def while_valid_is(level: bool) -> list[bytes]:
        return [bytes(b for b, v in zip(bit, is_valid, strict=True) if v == level) for bit in bits]

    if any(is_valid) and not any(map(moves, while_valid_is(True))):
        return False
    return any(bit.strip(b"0x") for bit in while_valid_is(False))
