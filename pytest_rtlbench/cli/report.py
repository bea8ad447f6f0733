"""rtlbench report: the HTML report of a run folder."""

from argparse import Namespace

from msgspec.structs import asdict

from pytest_rtlbench.cli.compare import compared
from pytest_rtlbench.config.settings import over_recorded, parse_settings
from pytest_rtlbench.gates.bounds import parse_bounds
from pytest_rtlbench.reports.html import require_replaceable, write_report
from pytest_rtlbench.storage.format import REPORT
from pytest_rtlbench.storage.reader import RunFolder


def run(arguments: Namespace) -> int:
    folder = RunFolder(arguments.folder)
    own = arguments.folder / REPORT
    page = arguments.output or own
    if page.resolve() != own.resolve():
        require_replaceable(page, "report")
    summary, baseline = folder.summary, None
    if arguments.baseline:
        # The run's own floors, ceilings and allowed drop still hold.
        recorded = summary.gate_settings
        given = {key: value for key, value in vars(arguments).items() if value is not None}
        settings = parse_settings(over_recorded(asdict(recorded), given), "--")
        assert settings.baseline
        summary, baseline = compared(
            RunFolder(settings.baseline),
            folder,
            settings,
            parse_bounds(recorded.floors, recorded.ceilings),
        )
    write_report(summary, folder, baseline, page)
    print(page)
    return 0
