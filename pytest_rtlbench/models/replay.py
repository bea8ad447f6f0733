"""replay:FILE. Saved output is copied to a temporary file, so memory does not grow with it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.records import Key, Reply
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.support.files import Row, read_jsonl, text_field
from pytest_rtlbench.support.spool import Span, Spool
from pytest_rtlbench.support.text import plural, some, suggestion

_decode = msgspec.msgpack.Decoder(Reply).decode
# Some lines are predicted exactly, but no model gives this share of the references word for word.
_MOSTLY = 0.9


class SavedReplies:
    def __init__(self, path: Path, rows: Iterator[tuple[str, Row]] | None = None) -> None:
        self.path = path
        self._spool = Spool()
        self._is_bare_export = False
        # By the row's `suite`, if it has one, and task id: the first row's place, and all replies.
        self._rows: dict[tuple[str | None, str], tuple[str, list[Span]]] = {}
        self._bound: dict[Key, list[Span]] = {}
        self.labels: list[str] = []
        self._predictions: list[Span] = []
        unanswered = answered = None
        for place, row in rows or read_jsonl(path):
            if "task_id" not in row and ("generated" in row or "label" in row):
                self._predictions.append(
                    self._keep(Reply(text_field(row, "generated", place), False))
                )
                self.labels.append(text_field(row, "label", place))
                continue
            reply = _reply(row, place)
            if "prompt" in row and "suite" in row:
                # In an exported file, `completion` is the right answer until a reply is added.
                answered, unanswered = (place, unanswered) if reply.raw else (answered, place)
            number = row.get("task_id")
            task_id = f"{number:04d}" if type(number) is int else text_field(row, "task_id", place)
            suite = row["suite"] if isinstance(row.get("suite"), str) else None
            self._rows.setdefault((suite, task_id), (place, []))[1].append(self._keep(reply))
        if answered and unanswered:
            raise RtlbenchError(f"{unanswered}: this exported row has no 'response', as others do")
        if not self._rows and not self.labels:
            raise RtlbenchError(f"{path} holds no samples")
        self._is_bare_export = bool(unanswered)

    @property
    def suite_names(self) -> list[str]:
        return list(dict.fromkeys(suite for suite, _ in self._rows if suite))

    @property
    def task_ids(self) -> set[str]:
        return {task_id for _, task_id in self._rows}

    def bind(self, suites: Mapping[str, Suite], known: set[str]) -> None:
        """Give each row to one of the run's suites. Rows for other `known` suites are left out."""
        for (named, task_id), (place, spans) in self._rows.items():
            if named in known and named not in suites:
                continue
            among = [suites[named]] if named and named in suites else list(suites.values())
            owners = [suite.name for suite in among if task_id in suite.problems]
            if not owners:
                ids = [key for suite in among for key in suite.problems]
                raise RtlbenchError(
                    f"{place}: unknown task id {task_id!r} in "
                    f"{some(suite.name for suite in among)}.{suggestion(task_id, ids)}"
                )
            if len(owners) > 1:
                raise RtlbenchError(
                    f"{place}: {task_id!r} is a problem of both {' and '.join(owners)}. "
                    "Name one with --rtlbench-suite, or give each row a 'suite'."
                )
            bound = self._bound.setdefault((owners[0], task_id), [])
            bound += spans
            bound.sort()

    def bind_predictions(self, suite: str, task_ids: list[str]) -> None:
        for task_id, span in zip(task_ids, self._predictions, strict=True):
            self._bound[suite, task_id] = [span]

    def require(self, keys: list[Key], wanted: Mapping[str, int | None]) -> None:
        for suite, samples in wanted.items():
            counts = {key[1]: self.count(key) for key in keys if key[0] == suite}
            if missing := [task_id for task_id, count in counts.items() if not count]:
                raise RtlbenchError(
                    f"{self.path} is missing {plural(len(missing), 'problem')} of {suite}: "
                    f"{some(missing)}. Add them, or score only what it holds with "
                    "--rtlbench-partial."
                )
            if few := [task_id for task_id, count in counts.items() if count < (samples or 0)]:
                raise RtlbenchError(f"{self.path} has fewer than {samples} samples for {some(few)}")

    def holds_references(self, suite: Suite) -> bool:
        """Whether this is a file from `rtlbench export` to which no replies were added."""
        if not self._is_bare_export:
            return False
        same = [
            "".join(suite.ideal_reply(problem).split()) in "".join(reply.text.split())
            for task_id, problem in suite.problems.items()
            if self.count((suite.name, task_id))
            for reply in self.replies((suite.name, task_id), 1)
        ]
        return bool(same) and sum(same) >= _MOSTLY * len(same)

    def notes(self, suite: Suite) -> list[str]:
        """What looks wrong with this suite's rows, to be said beside its scores."""
        counts = {len(spans) for key, spans in self._bound.items() if key[0] == suite.name}
        if len(counts) > 1:
            return [f"uneven: from {min(counts)} to {max(counts)} samples for a problem"]
        return []

    def count(self, key: Key) -> int:
        return len(self._bound.get(key, ()))

    def replies(self, key: Key, samples: int) -> list[Reply]:
        spans = self._bound[key][:samples]
        return [_decode(self._spool.read(span)) for span in spans]

    def close(self) -> None:
        self._spool.close()

    def _keep(self, reply: Reply) -> Span:
        return self._spool.add(msgspec.msgpack.encode(reply))


def _reply(row: Row, place: str) -> Reply:
    reason = row.get("finish_reason") if isinstance(row.get("finish_reason"), str) else None
    if row.get("response") is not None or ("response" in row and "prompt" in row):
        return Reply(text_field(row, "response", place), finish_reason=reason)
    for key in ("completion", "generated", "response"):
        if key in row:
            return Reply(text_field(row, key, place), raw=False, finish_reason=reason)
    raise RtlbenchError(
        f"{place}: expected task_id with completion or response, or generated with label; "
        f"found {some(row) or 'no fields'}"
    )
