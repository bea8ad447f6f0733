"""The run folder: reading a finished one, and writing one as the run goes."""

import fcntl
import json
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

import msgspec

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.files import Row, read_jsonl, read_text, writing
from pytest_rtlbench.records import Key, Reply
from pytest_rtlbench.results.compare import Scored, differences
from pytest_rtlbench.results.metrics import tally
from pytest_rtlbench.results.summary import FORMAT, Sample, Summary

SUMMARY, SAMPLES, PROMPTS, REPLIES = (
    "summary.json",
    "samples.jsonl",
    "prompts.jsonl",
    "replies.jsonl",
)
T = TypeVar("T")


def read_summary(folder: Path) -> Summary:
    path = folder / SUMMARY
    if not path.is_file():
        raise RtlbenchError(f"{folder} is not a run folder: it has no {SUMMARY}")
    try:
        content = json.loads(read_text(path))
    except ValueError as error:
        raise RtlbenchError(f"{path} is not valid JSON: {error}") from None
    number = content.get("format") if isinstance(content, dict) else None
    if isinstance(number, int) and number > FORMAT:
        raise RtlbenchError(
            f"{folder} has format {number}, which is newer than the {FORMAT} that this release "
            "reads. Upgrade pytest-rtlbench."
        )
    return _typed(content, Summary, str(path))


def read_samples(folder: Path) -> Iterator[Sample]:
    return (_typed(row, Sample, place) for place, row in read_jsonl(folder / SAMPLES))


def read_prompts(folder: Path) -> Iterator[Row]:
    return (
        (row for _, row in read_jsonl(folder / PROMPTS))
        if (folder / PROMPTS).exists()
        else iter(())
    )


def read_scored(folder: Path) -> Scored:
    summary = read_summary(folder)
    tallies = tally(read_samples(folder)) if summary.complete or (folder / SAMPLES).exists() else {}
    for name in summary.suites | tallies:
        found = sum(problem.samples for problem in tallies.get(name, {}).values())
        expected = summary.suites[name].samples if name in summary.suites else 0
        if found != expected:
            raise RtlbenchError(
                f"{folder / SAMPLES} has {found:,} samples of {name}, "
                f"where {SUMMARY} says {expected:,}"
            )
    return Scored(summary, tallies)


def _typed(content: Any, kind: type[T], place: str) -> T:
    try:
        return msgspec.convert(content, kind)
    except msgspec.ValidationError as error:
        raise RtlbenchError(f"{place}: {error}") from None


def require_unused(folder: Path, hint: str = "") -> None:
    """A run that failed before its first reply leaves nothing that could be lost."""
    if folder.exists() and not folder.is_dir():
        raise RtlbenchError(f"{folder} is a file, and cannot be a run folder")
    ours = (SUMMARY, PROMPTS, "summary.md", "report.html")
    sizes = {path.name: path.stat().st_size for path in folder.glob("*")}
    if any(
        name not in ours and (size or name not in (SAMPLES, REPLIES))
        for name, size in sizes.items()
    ) or (sizes and (SUMMARY not in sizes or read_summary(folder).complete)):
        raise RtlbenchError(
            f"{folder} already exists and is not empty. Choose another folder{hint}."
        )


class _Spool:
    """Rows that arrive in any order and are written sorted, without being held in memory."""

    def __init__(self, *, merges: bool) -> None:
        """If it `merges`, a second row with a key adds to the first in place of replacing it."""
        self._merges = merges
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._spans: dict[tuple[str, str, int], tuple[int, int]] = {}

    def add(self, key: tuple[str, str, int], row: object) -> None:
        line = json.dumps(self._earlier(key) | msgspec.to_builtins(row)).encode() + b"\n"
        self._spans[key] = self._file.tell(), self._file.write(line)

    def _earlier(self, key: tuple[str, str, int]) -> Row:
        if not self._merges or key not in self._spans:
            return {}
        self._file.flush()
        start, size = self._spans[key]
        return dict(json.loads(os.pread(self._file.fileno(), size, start)))

    def write(self, path: Path) -> None:
        self._file.flush()
        with self._file, writing(path) as stream:
            for _, (start, size) in sorted(self._spans.items()):
                stream.write(os.pread(self._file.fileno(), size, start).decode())


class FolderWriter:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._lock = threading.Lock()
        self._samples, self._prompts = _Spool(merges=False), _Spool(merges=True)
        self._replies: IO[bytes] | None = None
        self._finished = False
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._held = os.open(folder, os.O_RDONLY)
        except OSError as error:
            raise RtlbenchError(f"cannot create {folder}: {error.strerror}") from None
        try:
            fcntl.flock(self._held, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._held)
            raise RtlbenchError(f"another run is writing to {folder}") from None
        except OSError:
            pass  # Some cluster file systems have no locks.

    def resume(self, summary: Summary) -> dict[Key, dict[int, Reply]]:
        """The replies that an earlier try saved, if it was the same run."""
        if not (self.folder / SUMMARY).exists():
            require_unused(self.folder)
            return {}
        earlier = read_summary(self.folder)
        if changed := list(differences(run_identity(earlier), run_identity(summary))):
            raise RtlbenchError(
                f"cannot resume {self.folder}: the model or settings changed ({'; '.join(changed)})"
            )
        if any(
            summary.suites[name].selected < was.selected for name, was in earlier.suites.items()
        ):
            raise RtlbenchError(
                f"cannot resume {self.folder} with fewer items than it had selected"
            )
        for name, was in earlier.suites.items():
            summary.suites[name].setup = summary.suites[name].setup.without(was.setup.not_applied)
        saved: dict[Key, dict[int, Reply]] = {}
        if (path := self.folder / REPLIES).exists():
            # A kill can leave half a line at the end.
            os.truncate(path, path.read_bytes().rfind(b"\n") + 1)
            for place, row in read_jsonl(path):
                reply = _typed(row | {"text": row.get("response")}, Reply, place)
                saved.setdefault((row["suite"], row["task_id"]), {})[row["sample"]] = reply
        return saved

    def write_summary(self, summary: Summary) -> None:
        with writing(self.folder / SUMMARY) as stream:
            stream.write(json.dumps(msgspec.to_builtins(summary), indent=2) + "\n")

    def add_reply(self, key: Key, sample: int, reply: Reply) -> None:
        fields = msgspec.structs.asdict(reply)
        del fields["raw"]
        row = {"suite": key[0], "task_id": key[1], "sample": sample, "response": fields.pop("text")}
        with self._lock:
            if not self._finished:
                self._replies = self._replies or (self.folder / REPLIES).open("ab")
                self._replies.write(json.dumps(row | fields).encode() + b"\n")
                self._replies.flush()

    def add_prompt(self, row: Row) -> None:
        with self._lock:
            if not self._finished:
                self._prompts.add((row["suite"], row["task_id"], 0), row)

    def add_samples(self, rows: Iterable[Sample]) -> None:
        for row in rows:
            self._samples.add((row.suite, row.task_id, row.sample), row)

    def finish(self, summary: Summary) -> None:
        """The summary goes last, so a folder that says it is complete is whole."""
        with self._lock:
            self._finished = True
        self._samples.write(self.folder / SAMPLES)
        self._prompts.write(self.folder / PROMPTS)
        self.write_summary(summary)

    def close(self) -> None:
        with self._lock:
            self._finished = True
            if self._replies:
                self._replies.close()
        os.close(self._held)


def run_identity(summary: Summary) -> dict[str, Any]:
    """What every part of one run has in common."""
    setups = {name: suite.setup.as_asked() for name, suite in summary.suites.items()}
    return {"model": summary.model, **summary.identity, "shard": summary.shard, "suites": setups}
