"""One run, from its settings to its summary.

A driver calls `start`, then `replies`, `task` and `record` for each item, and then `finish`. It has
each task judged wherever it likes: a judge needs no data set, model or folder. Where `start` leaves
a `schedule`, the driver hands the items to `Rounds` instead.
"""

from collections.abc import Callable
from concurrent.futures import Future
from functools import cache, partial
from pathlib import Path

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import ModelEntry, SuiteKinds, load_config
from pytest_rtlbench.config.settings import Settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.gates.baseline import BaselineGate
from pytest_rtlbench.gates.bounds import parse_bounds
from pytest_rtlbench.gates.comparable import require_comparable
from pytest_rtlbench.gates.decide import baseline_gates, gate_settings, require_passable, with_gates
from pytest_rtlbench.judging.judge import judge_settings
from pytest_rtlbench.judging.tasks import Task, TaskResult
from pytest_rtlbench.models import model_entry
from pytest_rtlbench.models.base import Model
from pytest_rtlbench.models.endings import with_ending_read
from pytest_rtlbench.problems import Problem, level_of
from pytest_rtlbench.records import Answer, Key, Reply
from pytest_rtlbench.replies.reasoning import ThoughtFormat, with_thought_apart
from pytest_rtlbench.reports import wording
from pytest_rtlbench.runs.broken_problems import left_out_items
from pytest_rtlbench.runs.hidden_paths import agents_access
from pytest_rtlbench.runs.inputs import open_inputs
from pytest_rtlbench.runs.live_model import LiveModel, named_model
from pytest_rtlbench.runs.plan import checks_for, measures_of, planned_summary, prepare_tools
from pytest_rtlbench.runs.publish import publish
from pytest_rtlbench.runs.rejudge import judged_alike
from pytest_rtlbench.runs.results import Results
from pytest_rtlbench.runs.rows import question_row, sample_rows
from pytest_rtlbench.runs.sample_counts import (
    Schedule,
    first_counts,
    schedule_of,
    with_default_samples,
)
from pytest_rtlbench.runs.spot_check import require_same_model
from pytest_rtlbench.runs.top_up import TopUp
from pytest_rtlbench.scoring.summary import Summary
from pytest_rtlbench.simulators.base import Installation
from pytest_rtlbench.simulators.installed import find_simulator
from pytest_rtlbench.storage.reader import RunFolder
from pytest_rtlbench.storage.resume import SavedTry, resume
from pytest_rtlbench.storage.writer import FolderWriter, require_unused
from pytest_rtlbench.suites import suite_entry
from pytest_rtlbench.suites.answers import answer_in_reply, first_reply, is_truncated
from pytest_rtlbench.support.text import clip, some


class Run:
    """The state of one run. The work is left to the packages of each step."""

    def __init__(
        self,
        settings: Settings,
        root: Path,
        *,
        kinds: SuiteKinds | None = None,
        make_model: Callable[[ModelEntry], Model] | None = None,
    ) -> None:
        """Check the options that do not depend on which items are selected, and open the suites.

        `kinds` are the suite kinds that other packages add, and `make_model` gives a model that
        no spec names. Nothing is written yet.
        """
        config = replace(load_config(settings.config, root), kinds=kinds or {})
        self._config, self._make_model = config, make_model
        self._entry = None
        if make_model or not settings.is_saved_output:
            self._entry = model_entry(settings, config, must_exist=not make_model)
        self._bounds = parse_bounds([*config.gates, *settings.min], settings.max)
        self._baseline = RunFolder(settings.baseline) if settings.baseline else None
        if settings.out and not settings.resume:
            require_unused(settings.out, ", or go on with that run: --rtlbench-resume")
        if (
            settings.out
            and settings.baseline
            and settings.out.resolve() == settings.baseline.resolve()
        ):
            raise RtlbenchError(
                f"{settings.out} is both the run's folder and its baseline. To top up a baseline, "
                "give it the baseline that it was gated against, or none."
            )
        self.settings = settings = with_default_samples(
            settings,
            self._baseline.scored if self._baseline else None,
            self._bounds,
            is_live=bool(self._entry),
        )
        self.inputs = open_inputs(settings, config, self._bounds, self._baseline)
        self.suites = self.inputs.suites
        withheld = [name for name, suite in self.suites.items() if not suite.has_references]
        if withheld and settings.model == "reference":
            raise RtlbenchError(
                f"{withheld[0]} has no references, as its authors withhold the solutions. Score a "
                "model or saved output."
            )
        for bound in self._bounds:
            suite_entry(bound.suite, config)
            if bound.suite not in self.suites:
                raise bound.refusal(
                    f"the run would score none of its items, since {bound.suite} is not among "
                    f"its suites ({some(self.suites)})"
                )
        self._ks = sorted({*settings.k, *(bound.k for bound in self._bounds if bound.k)})
        # By the name of each suite of designs.
        self._simulators: dict[str, Installation] = {}
        self.live: LiveModel | None = None
        self._writer: FolderWriter | None = None
        self.results: Results | None = None
        # How many samples each selected item has, or has at least where there is a schedule.
        self._samples: dict[Key, int] = {}
        self.schedule: Schedule | None = None
        self.has_rounds_left = False
        # The selected problems that cannot be scored, with the reasons.
        self.left_out: dict[Key, str] = {}
        self._being_judged: dict[Key, tuple[list[Reply], list[Answer]]] = {}
        self._top_up = TopUp({})

    @property
    def gated(self) -> bool:
        return bool(self._bounds or self._baseline)

    def open_model(self) -> None:
        """Learn what a live model is, without loading or asking it."""
        if self._entry:
            make = self._make_model or partial(named_model, self.settings, self._config)
            access = partial(agents_access, self.settings, self._config, self.suites.values())
            self.live = LiveModel(
                make(self._entry), self._entry, self.settings, self.suites, access
            )

    def start(self, selected: list[Key], selection: str, tell: Callable[[str], None]) -> None:
        """Check what depends on the selected items, then start asking the model."""
        settings = self.settings
        self.left_out = left_out_items(self.inputs, selected, settings)
        selected = [key for key in selected if key not in self.left_out]
        self._samples = first_counts(settings, self.inputs, selected, self._bounds)
        self._validate_bounds()
        # Every shard must record the same set-up, even one that happens to get no design.
        used = set(self.suites) if settings.shard else {name for name, _ in selected}
        find = cache(find_simulator)
        for name, suite in self.suites.items():
            if name in used and suite.has_designs:
                self._simulators[name] = find(settings.iverilog or suite.simulators[0])
        tool_notes = {name: prepare_tools(self.suites[name], selected, settings) for name in used}
        summary = planned_summary(settings, self.inputs, self._samples, self.live, self._simulators)
        summary.k, summary.selection = self._ks, selection
        for name, notes in tool_notes.items():
            summary.suites[name].notes += notes
        for (name, task_id), reason in sorted(self.left_out.items()):
            summary.suites[name].left_out.append(task_id)
            summary.suites[name].left_out_because[task_id] = clip(" ".join(reason.split()), 400)
        for name, task_id in sorted([*selected, *self.left_out]):
            if task_id in self.suites[name].undescribed:
                summary.suites[name].undescribed.append(task_id)
        if settings.train_data:
            from pytest_rtlbench.runs.seen import mark_seen_problems

            mark_seen_problems(summary, self.suites.values(), set(selected), settings)
        summary.gate_settings = gate_settings(settings, self._bounds)
        self._prepare_baseline(summary)
        earlier = SavedTry({})
        if settings.out:
            self._writer = FolderWriter(settings.out)
            if settings.resume:
                earlier = resume(settings.out, summary)
            if self.live and self._baseline:
                require_same_model(self.live, summary, earlier, self._samples)
            self._writer.write_summary(summary)
        if earlier.is_in_doubt:
            self._top_up = TopUp({key: len(replies) for key, replies in earlier.replies.items()})
        if self.live:
            self._start_asking(self.live, summary, earlier, tell)
        self.results = Results(summary, shows_controls=settings.model == "reference")

    def _prepare_baseline(self, summary: Summary) -> None:
        """Refuse one that cannot serve, before the model is asked."""
        if not self._baseline:
            return
        settings, selected = self.settings, list(self._samples)
        task_ids = {name: [t for s, t in selected if s == name] for name in dict(selected)}
        require_comparable(self._baseline.scored, summary, task_ids)
        self._baseline = judged_alike(
            self._baseline, summary, task_ids, self.suites.__getitem__, judge_settings(settings)
        )
        if settings.shard:
            # The merge will have the other shards' problems too.
            task_ids = {name: list(self._baseline.tallies[name]) for name in task_ids}
        if self.live and not settings.allow_inconclusive:
            require_passable(self._baseline.scored, summary, task_ids)

    def _start_asking(
        self, live: LiveModel, summary: Summary, earlier: SavedTry, tell: Callable[[str], None]
    ) -> None:
        most = self._samples
        if self.settings.samples == "auto":
            assert self._baseline
            self.schedule = schedule_of(
                self._samples, summary, self._baseline.scored, self._bounds, self.settings.seed
            )
            self.has_rounds_left = True
            most = {key: self.schedule[key[0]][-1][key[1]] for key in self._samples}
        if not live.is_a_command:
            tell(wording.most_cost(live.most_cost(most, earlier), bool(self.schedule)))
        live.start(most, earlier, self._writer)
        if not self.schedule:
            live.order(most)

    def _validate_bounds(self) -> None:
        for bound in self._bounds:
            suite = self.suites[bound.suite]
            counts = [count for key, count in self._samples.items() if key[0] == bound.suite]
            parts = [
                part for p in suite.problems.values() for part in (level_of(p), *p.tags) if part
            ]
            fewest = min(counts, default=bound.k or 1)
            bound.validate(
                measures_of(suite, self.settings, self.live), dict.fromkeys(parts), fewest
            )

    def replies(self, key: Key) -> Future[list[Reply]]:
        if self.live:
            return self.live.replies(key, self._samples[key])
        ready: Future[list[Reply]] = Future()
        if self.inputs.saved:
            saved = self.inputs.saved.replies(key, self._samples[key])
            thought = ThoughtFormat(is_opened=self.settings.reasoning)
            try:
                ready.set_result([with_thought_apart(with_ending_read(r), thought) for r in saved])
            except RtlbenchError as error:
                ready.set_exception(error)
        else:
            reference = Reply(self._problem(key).required_reference().code, raw=False)
            ready.set_result([reference] * self._samples[key])
        return ready

    def task(self, key: Key, replies: Future[list[Reply]]) -> Task:
        """Raises the fault that kept the replies from coming, if there was one."""
        if replies.exception() and self.live and self.live.fatal:
            raise self.live.fatal
        suite, problem = self.suites[key[0]], self._problem(key)
        answers = [
            replace(
                answer_in_reply(suite, problem, reply),
                truncated=is_truncated(suite, problem, reply),
            )
            for reply in replies.result()
        ]
        self._being_judged[key] = replies.result(), answers
        first_turns = {
            number: answer_in_reply(suite, problem, first_reply(reply.earlier))
            for number, reply in enumerate(replies.result())
            if reply.earlier
        }
        checks = tuple(check.name for check in checks_for(suite, self.settings))
        reference_check = suite.reference_check(key[1])
        simulator = self._simulators.get(key[0])
        if simulator and simulator.major not in suite.simulators:
            reference_check = "try"
        return Task(
            problem,
            answers,
            checks,
            reference_check,
            simulator,
            suite.assesses(key[1]) or self.settings.model == "reference",
            first_turns,
        )

    def record(self, key: Key, judged: TaskResult) -> None:
        """Count the verdicts on an item's last task. They replace any that it had."""
        assert self.results
        problem = self._problem(key)
        rows = sample_rows(key[0], problem, *self._being_judged.pop(key), judged)
        if self._writer:
            self._writer.add_samples(rows)
            self._writer.add_prompt(question_row(key[0], problem))
        self.results.add(self.suites[key[0]], problem, rows, judged)
        self._top_up.add(key, rows)

    def baseline_gates(self) -> list[BaselineGate]:
        """As they stand on what has been recorded."""
        assert self._baseline and self.results
        return baseline_gates(self._baseline.scored, self.results.so_far())

    def stop_asking(self) -> None:
        if self.live:
            self.live.close()

    def finish(self) -> Summary | None:
        """Score what was recorded, and decide the gates. None if the run never started."""
        self.stop_asking()
        if not self.results:
            return None
        scored = self.results.scored()
        if self.live:
            self.live.describe(scored)
        if self.has_rounds_left:
            scored.summary.complete = False
        if mismatch := self._top_up.mismatch():
            scored.summary.complete = False
            for suite in scored.summary.suites.values():
                suite.notes = [*suite.notes, mismatch]
        baseline = self._baseline.scored if self._baseline else None
        return with_gates(scored, baseline, has_folder=bool(self._writer))

    def publish(self, summary: Summary) -> None:
        if self._writer and self._top_up.mismatch():
            self._writer.undo()
            publish(summary, None, None)
        else:
            publish(summary, self._writer, self._baseline)

    def close(self) -> None:
        for part in (self.live, self._writer, self.inputs.saved):
            if part:
                part.close()

    def _problem(self, key: Key) -> Problem:
        return self.suites[key[0]].prepared(key[1])
