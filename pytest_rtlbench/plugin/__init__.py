"""The pytest plugin. Until --rtlbench-model is given it adds its options and nothing else.

PYTEST_DONT_REWRITE: its asserts are for the type checker, and rewriting them costs time.
"""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

import pytest

from pytest_rtlbench.config.options import grouped_options
from pytest_rtlbench.plugin import hooks

# TOML has numbers of its own, and only pytest 9.2 lets a key take them as well as text.
_INI_VALUE: Any = str | int | float if pytest.version_tuple >= (9, 2) else None


class _PlainImports:
    """An importer that keeps pytest from rewriting the asserts in this package's modules.

    Where bytecode cannot be saved, as in many containers, that costs each process half a second.
    """

    def find_spec(self, name: str, path: Any, target: object = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.startswith("pytest_rtlbench.") else None


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hooks)


def pytest_addoption(parser: pytest.Parser) -> None:
    for title, options in grouped_options().items():
        group = parser.getgroup(f"rtlbench: {title}", f"rtlbench, Verilog benchmarks: {title}")
        for option in options:
            flag, key = f"--rtlbench-{option.name}", f"rtlbench_{option.key}"
            if option.metavar is None:
                group.addoption(flag, action="store_true", default=None, help=option.help)
                parser.addini(key, f"as {flag}", type="bool", default=None)
            elif option.repeats:
                group.addoption(flag, action="append", metavar=option.metavar, help=option.help)
                parser.addini(key, f"as {flag}", type="linelist", default=None)
            else:
                group.addoption(flag, metavar=option.metavar, help=option.help)
                parser.addini(key, f"as {flag}", type=_INI_VALUE, default=None)


def pytest_configure(config: pytest.Config) -> None:
    if hasattr(config, "workerinput"):
        if "rtlbench" in config.workerinput:
            sys.meta_path.insert(0, _PlainImports())
            from pytest_rtlbench.plugin.worker import configure_worker

            configure_worker(config, config.workerinput["rtlbench"])
    elif config.getoption("help"):
        return
    elif (
        config.getoption("rtlbench_model") is not None
        or config.getini("rtlbench_model") is not None
    ):
        sys.meta_path.insert(0, _PlainImports())
        from pytest_rtlbench.plugin.controller import configure_controller

        configure_controller(config)
