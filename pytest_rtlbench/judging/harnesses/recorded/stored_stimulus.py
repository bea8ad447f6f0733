"""Stimulus as text, as `rtlbench audit --strengthen` stores it beside a problem.

A line that starts with `inputs` names the columns, and after a `with` the parameters for which the
lines below it are played. Each of those is one step, with each input in hexadecimal. `#` starts a
comment.
"""

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.judging.harnesses.recorded.interface import Interface
from pytest_rtlbench.records import STORED_STIMULUS

_MOST_STEPS = 200_000


def stored_text(
    words: list[int], interface: Interface, parameters: dict[str, str], why: str
) -> str:
    lines = [f"# {why}", _heading(interface, parameters)]
    fields = [(interface.mask(port.name), interface.offset(port.name)) for port in interface.inputs]
    lines += [" ".join(f"{(word & mask) >> at:x}" for mask, at in fields) for word in words]
    return "\n".join(lines) + "\n\n"


def stored_words(text: str, interface: Interface, parameters: dict[str, str]) -> list[int]:
    """The steps that are meant for this set of parameters."""
    ports = {port.name: (interface.offset(port.name), port.width) for port in interface.inputs}
    wanted = set(_words(parameters))
    words: list[int] = []
    columns: list[str] | None = None
    is_played = False
    for number, line in enumerate(text.split("\n"), 1):
        place, parts = f"{STORED_STIMULUS}:{number}", line.partition("#")[0].split()
        if parts[:1] == ["inputs"]:
            columns = parts[1 : parts.index("with") if "with" in parts else None]
            is_played = set(parts[len(columns) + 2 :]) == wanted
            if is_played and sorted(columns) != sorted(ports):
                raise RtlbenchError(
                    f"{place}: the reference's inputs are {' '.join(ports)}. Correct the file, or "
                    "remove it and run `rtlbench audit --strengthen` again."
                )
        elif parts and columns is None:
            raise RtlbenchError(f"{place}: a line that starts with `inputs` must come first")
        elif parts and columns and is_played:
            words.append(_word(parts, [ports[name] for name in columns], place))
        if len(words) > _MOST_STEPS:
            raise RtlbenchError(
                f"{place}: the file has more than the limit of {_MOST_STEPS:,} steps"
            )
    return words


def never_played(text: str, parameter_sets: list[dict[str, str]]) -> str:
    """The place of a part that is meant for none of these sets of parameters, if there is one."""
    known = [set(_words(each)) for each in parameter_sets]
    for number, line in enumerate(text.split("\n"), 1):
        parts = line.partition("#")[0].split()
        wanted = set(parts[parts.index("with") + 1 :]) if "with" in parts else set()
        if parts[:1] == ["inputs"] and wanted not in known:
            return f"{STORED_STIMULUS}:{number}"
    return ""


def _words(parameters: dict[str, str]) -> list[str]:
    """A type may have spaces in it, which would end its word."""
    return [f"{name}={''.join(value.split())}" for name, value in parameters.items()]


def _heading(interface: Interface, parameters: dict[str, str]) -> str:
    values = _words(parameters)
    names = [port.name for port in interface.inputs]
    return " ".join(["inputs", *names, *(["with", *values] if values else [])])


def _word(parts: list[str], fields: list[tuple[int, int]], place: str) -> int:
    try:
        values = [(int(part, 16), *field) for part, field in zip(parts, fields, strict=True)]
    except ValueError:
        raise RtlbenchError(f"{place}: expected {len(fields)} hexadecimal numbers") from None
    if any(value >> width for value, _, width in values):
        raise RtlbenchError(f"{place}: a value does not fit its input")
    return sum(value << offset for value, offset, _ in values)
