"""Landlock and resource limits. A process applies them to itself, and its children inherit."""

import _signal  # type: ignore[import-not-found]
import ctypes
import os
import resource
import struct
import sys

MEMORY_BYTES = 2 << 30
FILE_BYTES = 64 << 20

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_SET_PDEATHSIG, _SET_NO_NEW_PRIVS, _SIGKILL = 1, 38, 9
_EXECUTE, _WRITE, _READ, _LIST, _REMOVE_DIR, _REMOVE_FILE = 1, 2, 4, 8, 16, 32
_MAKE_DIR, _MAKE_FILE, _REFER, _TRUNCATE = 1 << 7, 1 << 8, 1 << 13, 1 << 14

libc = ctypes.CDLL(None, use_errno=True)


def landlock_version() -> int:
    """The kernel's Landlock ABI, or 0 where it has none."""
    if sys.platform != "linux":
        return 0
    return max(0, int(libc.syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1)))


def limit_resources() -> None:
    limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: FILE_BYTES}
    if sys.platform == "linux":
        limits[resource.RLIMIT_AS] = MEMORY_BYTES
    for name, wanted in limits.items():
        hard = resource.getrlimit(name)[1]
        value = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
        resource.setrlimit(name, (value, value))


def die_with_parent() -> None:
    if sys.platform == "linux":
        libc.prctl(_SET_PDEATHSIG, _SIGKILL)


def hold_back_stop_signals() -> None:
    """vvp takes these for a request to finish, and would end as if its test were over."""
    _signal.pthread_sigmask(_signal.SIG_BLOCK, (_signal.SIGTERM, _signal.SIGINT, _signal.SIGHUP))


def confine(folder: str, readable: list[str]) -> None:
    """Write only in `folder`, read only there and in `readable`; no TCP, no signals out."""
    version = landlock_version()
    if not version:
        return
    known = (1 << min(12 + version, 15)) - 1
    tcp, signals_and_sockets = (3 if version >= 4 else 0), (3 if version >= 6 else 0)
    handled = struct.pack("QQQ", known, tcp, signals_and_sockets)
    ruleset = _checked(libc.syscall(_CREATE_RULESET, handled, ctypes.c_size_t(len(handled)), 0))

    def allow(path: str, access: int) -> None:
        if os.path.exists(path):
            if not os.path.isdir(path):
                access &= _EXECUTE | _WRITE | _READ | _TRUNCATE
            handle = os.open(path, os.O_PATH)
            _checked(
                libc.syscall(_ADD_RULE, ruleset, 1, struct.pack("=Qi", access & known, handle), 0)
            )
            os.close(handle)

    for path in readable:
        allow(path, _EXECUTE | _READ | _LIST)
    allow(os.devnull, _READ | _WRITE | _TRUNCATE)
    change = _WRITE | _TRUNCATE | _MAKE_DIR | _MAKE_FILE | _REMOVE_DIR | _REMOVE_FILE | _REFER
    allow(folder, _READ | _LIST | change)
    _checked(libc.prctl(_SET_NO_NEW_PRIVS, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    _checked(libc.syscall(_RESTRICT_SELF, ruleset, 0))
    os.close(ruleset)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock: " + os.strerror(ctypes.get_errno()))
    return result
