"""Reading all the state of a running design, where its signals are all the state that it has."""

import ctypes
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pytest_rtlbench.judging.harnesses.cvdp.inside.guard import shows_its_state
from pytest_rtlbench.sandbox.confinement import libc

# The standard's numbers for kinds of object, a property and a format.
_MEMORY, _WORD, _MODULE, _NET, _REG, _INNER_SCOPE, _VARIABLES = 29, 30, 32, 36, 48, 92, 100
_IS_AUTOMATIC, _BINARY = 50, 1
_MOST_SIGNALS = 3000


class _Value(ctypes.Structure):
    """VPI's s_vpi_value, for a text."""

    _fields_ = (("format", ctypes.c_int), ("text", ctypes.c_char_p))


@cache
def design_signals() -> list[ctypes.c_void_p] | None:
    """None if the design is large, or may have state elsewhere, such as a delay that is running."""
    if "RTLBENCH_IMAGE" not in os.environ or "RTLBENCH_HAS_DELAYS" in os.environ:
        return None
    if not shows_its_state(Path(os.environ["RTLBENCH_IMAGE"])):
        return None
    signals, scopes = list[ctypes.c_void_p](), list(_parts(_MODULE, None))
    while scopes and len(signals) <= _MOST_SIGNALS:
        scope = scopes.pop()
        # An automatic scope forgets its variables.
        if not libc.vpi_get(_IS_AUTOMATIC, scope):
            scopes += _parts(_INNER_SCOPE, scope)
            signals += [each for kind in (_NET, _REG, _VARIABLES) for each in _parts(kind, scope)]
            signals += [word for each in _parts(_MEMORY, scope) for word in _parts(_WORD, each)]
    return signals if len(signals) <= _MOST_SIGNALS else None


def values_of(signals: list[ctypes.c_void_p]) -> bytes:
    value, texts = _Value(_BINARY), []
    for signal in signals:
        libc.vpi_get_value(signal, ctypes.byref(value))
        texts.append(value.text)
    return b" ".join(texts)


def _parts(kind: int, whole: ctypes.c_void_p | None) -> Iterator[ctypes.c_void_p]:
    libc.vpi_iterate.restype = libc.vpi_scan.restype = ctypes.c_void_p
    iterator = libc.vpi_iterate(kind, whole)
    while iterator and (part := libc.vpi_scan(ctypes.c_void_p(iterator))):
        yield ctypes.c_void_p(part)
