"""rtlbench merge: one run folder from the shards', with the gates applied to it."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path
from typing import Any

from msgspec.structs import asdict, replace

from pytest_rtlbench.config.catalog import load_config
from pytest_rtlbench.config.settings import INCONCLUSIVE, over_recorded, parse_settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.gates.bounds import parse_bounds
from pytest_rtlbench.gates.comparable import require_comparable, require_same_tests
from pytest_rtlbench.gates.decide import gate_settings, with_gates
from pytest_rtlbench.reports.terminal import gate_lines, print_wrapped, score_lines
from pytest_rtlbench.runs.publish import publish
from pytest_rtlbench.runs.rejudge import folder_judged_alike
from pytest_rtlbench.scoring.metrics import ScoredRun
from pytest_rtlbench.storage.merge import copy_rows, merge, require_one_whole_run
from pytest_rtlbench.storage.reader import RunFolder
from pytest_rtlbench.storage.writer import FolderWriter, require_unused


def run(arguments: Namespace) -> int:
    shards = [RunFolder(folder) for folder in arguments.shards]
    given = {key: value for key, value in vars(arguments).items() if value is not None}
    # A shard of another run is the more useful thing to hear of, so it is looked for first.
    require_one_whole_run(shards)
    recorded = _recorded_gates(shards, given)
    settings = parse_settings(over_recorded(recorded, given), "--")
    if not settings.out:
        raise RtlbenchError("say where the merged run goes: --out=DIR")
    require_unused(settings.out)
    configured = load_config(settings.config, Path.cwd()).gates
    bounds = parse_bounds(
        [*configured, *recorded["floors"], *settings.min], [*recorded["ceilings"], *settings.max]
    )
    summary, tallies, _ = merge(shards, [bound.k for bound in bounds if bound.k])
    for bound in bounds:
        if suite := summary.suites.get(bound.suite):
            samples = min((t.samples for t in tallies.get(bound.suite, {}).values()), default=1)
            bound.validate(suite.measures, suite.levels | suite.tags, samples)
    baseline = RunFolder(settings.baseline) if settings.baseline else None
    summary.partial = summary.partial or settings.partial
    if baseline:
        require_comparable(baseline.scored, summary, tallies)
        baseline = folder_judged_alike(baseline, ScoredRun(summary, tallies), settings)
        require_same_tests(baseline.summary, summary, tallies)
    summary = replace(summary, gate_settings=gate_settings(settings, bounds))
    summary = with_gates(ScoredRun(summary, tallies), baseline.scored if baseline else None)
    with closing(FolderWriter(settings.out)) as writer:
        copy_rows(shards, writer)
        publish(summary, writer, baseline)
    print_wrapped(score_lines(summary) + gate_lines(summary))
    return int(not all(gate.passed for gate in summary.gates))


def _recorded_gates(shards: list[RunFolder], given: dict[str, Any]) -> dict[str, Any]:
    """The shards' own gates hold, unless an option says otherwise. So the shards must agree."""
    first = asdict(shards[0].summary.gate_settings)
    for shard in shards[1:]:
        for key, value in asdict(shard.summary.gate_settings).items():
            is_given = key in given or (key in INCONCLUSIVE and given.keys() & INCONCLUSIVE)
            if value != first[key] and not is_given:
                raise RtlbenchError(
                    f"the shards have different gates: {key} is {first[key]} in {shards[0].path}, "
                    f"and {value} in {shard.path}. Run them with the same options."
                )
    return first
