"""Writing a finished run's files."""

from pytest_rtlbench.reports.markdown import append_to_step_summary, markdown
from pytest_rtlbench.scoring.summary import Summary
from pytest_rtlbench.storage.format import REPORT
from pytest_rtlbench.storage.reader import RunFolder
from pytest_rtlbench.storage.writer import FolderWriter
from pytest_rtlbench.support.files import writing


def publish(summary: Summary, writer: FolderWriter | None, baseline: RunFolder | None) -> None:
    if writer:
        writer.finish(summary)
        # Jinja is not needed by a run without a folder.
        from pytest_rtlbench.reports.html import write_report

        write_report(summary, RunFolder(writer.folder), baseline, writer.folder / REPORT)
        with writing(writer.folder / "summary.md") as stream:
            stream.write(markdown(summary))
    append_to_step_summary(summary)
