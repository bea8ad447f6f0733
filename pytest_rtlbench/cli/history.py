"""rtlbench history: the scores of many checkpoints, or a leaderboard of several models."""

import sys
from argparse import Namespace
from pathlib import Path

import msgspec

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.gates.history import Runs, histories, slimmed, unusable
from pytest_rtlbench.reports.history import history_lines, write_csv
from pytest_rtlbench.reports.history_page import write_history
from pytest_rtlbench.storage.reader import RunFolder, read_summary
from pytest_rtlbench.support.text import visible

_MOST_RUNS = 1000


def run(arguments: Namespace) -> int:
    if len(arguments.runs) > _MOST_RUNS:
        raise RtlbenchError(f"a history takes at most {_MOST_RUNS:,} runs")
    runs: Runs = {}
    left_out = []
    # A pattern such as runs/* also matches an earlier page.
    for folder in (path for path in arguments.runs if path.suffix != ".html"):
        if reason := unusable(read_summary(folder)):
            left_out.append(f"{folder} is left out, since {reason}")
            print(visible(f"rtlbench: {left_out[-1]}"), file=sys.stderr)
        else:
            runs[str(folder)] = slimmed(RunFolder(folder).scored)
    if not (found := histories(runs)):
        raise RtlbenchError("none of these runs has scores to show")
    page = arguments.output
    if arguments.json:
        print(
            msgspec.json.format(
                msgspec.json.encode({"suites": found, "left_out": left_out})
            ).decode()
        )
    elif arguments.csv:
        write_csv(found, sys.stdout)
    else:
        page = page or Path("history.html")
        print("\n".join(visible(line) for each in found for line in history_lines(each)))
    if page:
        write_history(found, runs, left_out, page)
        print(f"page: {page}", file=sys.stderr)
    return 0
