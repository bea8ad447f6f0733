"""rtlbench compare: a baseline gate between two run folders."""

import json
from argparse import Namespace

from msgspec.structs import replace

from pytest_rtlbench.config.settings import Settings, parse_settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.gates.bounds import Bound
from pytest_rtlbench.gates.comparable import require_comparable
from pytest_rtlbench.gates.decide import gate_settings, with_gates
from pytest_rtlbench.reports.markdown import append_to_step_summary
from pytest_rtlbench.reports.terminal import gate_lines, print_wrapped
from pytest_rtlbench.runs.rejudge import folder_judged_alike
from pytest_rtlbench.scoring.summary import Summary
from pytest_rtlbench.storage.format import summary_to_json
from pytest_rtlbench.storage.reader import RunFolder


def run(arguments: Namespace) -> int:
    settings = parse_settings(vars(arguments), "--")
    summary, _ = compared(
        RunFolder(arguments.baseline), RunFolder(arguments.candidate), settings, []
    )
    if arguments.json:
        print(json.dumps(summary_to_json(summary), indent=2))
    else:
        print_wrapped(gate_lines(summary))
    append_to_step_summary(summary)
    return int(not all(gate.passed for gate in summary.gates))


def compared(
    baseline: RunFolder, candidate: RunFolder, settings: Settings, bounds: list[Bound]
) -> tuple[Summary, RunFolder]:
    """The candidate's summary, with `bounds` and the gates against `baseline` as its gates.

    Also the baseline as it was compared, which may have been judged again.
    """
    summary = candidate.summary
    if not summary.complete:
        raise RtlbenchError("the new run is incomplete: finish it with --rtlbench-resume")
    if summary.shard and summary.shard[1] > 1:
        raise RtlbenchError("the new run is one shard: join the shards with `rtlbench merge` first")
    summary = replace(summary, partial=summary.partial or settings.partial)
    require_comparable(baseline.scored, summary, candidate.tallies)
    baseline = folder_judged_alike(baseline, candidate.scored, settings)
    scored = folder_judged_alike(candidate, baseline.scored, settings).scored
    summary.gate_settings = gate_settings(settings, bounds)
    return with_gates(scored._replace(summary=summary), baseline.scored), baseline
