"""The benchmarks. A `kind` in benchmarks.yaml is a module here that sets `SUITE`."""

from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from pytest_rtlbench.config.catalog import Config, SuiteEntry, built_in_suites
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.suites.sources import locate, locate_file
from pytest_rtlbench.support.text import suggestion


def suite_entry(name: str, config: Config) -> SuiteEntry:
    if name not in config.suites:
        raise RtlbenchError(
            f"unknown suite {name!r}.{suggestion(name, config.suites)} "
            f"The suites are {', '.join(config.suites)}."
        )
    return config.suites[name]


def suite_class(name: str, config: Config) -> type[Suite]:
    kind = suite_entry(name, config).kind
    found = _kind("folders" if kind in config.kinds else kind)
    if found is None:
        kinds = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if _kind(path.stem))
        raise RtlbenchError(
            f"suites.{name}.kind: {kind!r} is not one of {', '.join([*kinds, *config.kinds])}"
        )
    return found


def open_suite(
    name: str,
    config: Config,
    data: Path | None,
    *,
    errata: bool = False,
    translate: bool = False,
    prompts: str = "own",
) -> Suite:
    kind, entry = suite_class(name, config), config.suites[name]
    root, reader = locate(entry, config, data), config.kinds.get(entry.kind)
    rows = list(reader(root / Path(entry.path).expanduser())) if reader else None
    is_own = name not in built_in_suites()
    suite = kind(
        name, entry, root, errata=errata, translate=translate, is_own=is_own, own_rows=rows
    )
    if prompts == "upstream":
        suite.use_upstream_wording(partial(locate_file, config=config, data=data))
        if suite.upstream_wording and (entry.system is not None or entry.template is not None):
            raise RtlbenchError(
                f"--rtlbench-prompts=upstream would replace the wording that suites.{name} sets"
            )
    return suite


def _kind(kind: str) -> type[Suite] | None:
    module = f"{__name__}.{kind}"
    if not kind.isidentifier() or not find_spec(module):
        return None
    return getattr(import_module(module), "SUITE", None)
