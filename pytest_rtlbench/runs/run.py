"""One run, from its settings to its summary.

A driver calls `start`, then `replies`, `task` and `record` for each item, and then `finish`. It has
each task judged wherever it likes: a judge needs no data set, model or folder.
"""

from bisect import insort
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import ModelEntry, SuiteKinds, load_config
from pytest_rtlbench.config.settings import Settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.gates.bounds import parse_bounds
from pytest_rtlbench.gates.comparable import require_comparable
from pytest_rtlbench.gates.decide import gate_settings, with_gates
from pytest_rtlbench.judging.checks import CHECKS
from pytest_rtlbench.judging.icarus.toolchain import UPSTREAM_VERSION, Icarus, find_icarus
from pytest_rtlbench.judging.judge import Judge, Task, TaskResult, judge_settings
from pytest_rtlbench.models import model_entry, open_model
from pytest_rtlbench.models.base import Model
from pytest_rtlbench.models.endings import with_ending_read
from pytest_rtlbench.records import Answer, Key, Problem, Reply
from pytest_rtlbench.replies.reasoning import ThoughtFormat, with_thought_apart
from pytest_rtlbench.runs.broken_problems import broken_problems
from pytest_rtlbench.runs.inputs import open_inputs
from pytest_rtlbench.runs.live_model import LiveModel
from pytest_rtlbench.runs.plan import checks_for, measures_of, planned_summary
from pytest_rtlbench.runs.publish import publish
from pytest_rtlbench.runs.rejudge import judged_alike
from pytest_rtlbench.runs.rows import question_row, sample_rows
from pytest_rtlbench.scoring.metrics import ScoredRun, Tallies, metric_names, summarize, tally
from pytest_rtlbench.scoring.summary import Summary
from pytest_rtlbench.storage.reader import RunFolder
from pytest_rtlbench.storage.resume import SavedTry, resume
from pytest_rtlbench.storage.writer import FolderWriter, require_unused
from pytest_rtlbench.suites import suite_entry
from pytest_rtlbench.support.text import clip, some, visible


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
        self.settings = settings
        self._config = config = replace(load_config(settings.config, root), kinds=kinds or {})
        self._make_model = make_model or partial(open_model, settings=settings, config=config)
        self._entry = None
        if make_model or not settings.is_saved_output:
            self._entry = model_entry(settings, config, must_exist=not make_model)
        self._bounds = parse_bounds([*config.gates, *settings.min], settings.max)
        self._baseline = RunFolder(settings.baseline) if settings.baseline else None
        if settings.out and not settings.resume:
            require_unused(settings.out, ", or go on with that run: --rtlbench-resume")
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
        self._icarus: Icarus | None = None
        self.live: LiveModel | None = None
        self._writer: FolderWriter | None = None
        self._summary: Summary | None = None
        # How many samples each selected item has.
        self._samples: dict[Key, int] = {}
        # The selected problems that cannot be scored, with the reasons.
        self.left_out: dict[Key, str] = {}
        self._being_judged: dict[Key, tuple[list[Reply], list[Answer]]] = {}
        self._tallies: Tallies = {}

    @property
    def gated(self) -> bool:
        return bool(self._bounds or self._baseline)

    def open_model(self) -> None:
        """Learn what a live model is, without loading or asking it."""
        if self._entry:
            self.live = LiveModel(
                self._make_model(self._entry), self._entry, self.settings, self.suites
            )

    def start(self, selected: list[Key], selection: str) -> None:
        """Check what depends on the selected items, then start asking the model."""
        settings = self.settings
        self.left_out = self._broken_rows(selected)
        selected = [key for key in selected if key not in self.left_out]
        # A shard may get only such problems, and must still be there for the merge.
        if self.left_out and not selected and not settings.shard:
            reason = next(iter(self.left_out.values()))
            if any(self.suites[name].has_rows for name, _ in self.left_out):
                raise RtlbenchError(
                    f"no selected row has a reference that works. The first: {reason}"
                )
            raise RtlbenchError(f"no selected problem can be run here. The first: {reason}")
        self._samples = self._sample_counts(selected)
        self._validate_bounds()
        # Every shard must record the same set-up, even one that happens to get no design.
        used = set(self.suites) if settings.shard else {name for name, _ in selected}
        if any(self.suites[name].has_designs for name in used):
            self._icarus = find_icarus(settings.iverilog)
            for name in settings.checks:
                CHECKS[name].prepare()
        for name in used:
            self.suites[name].install_tools()
        summary = planned_summary(settings, self.inputs, self._samples, self.live, self._icarus)
        summary.k, summary.selection = self._ks, selection
        for (name, task_id), reason in sorted(self.left_out.items()):
            summary.suites[name].left_out.append(task_id)
            summary.suites[name].left_out_because[task_id] = clip(" ".join(reason.split()), 400)
        for name, task_id in self._seen_in_training() & set(selected):
            insort(summary.suites[name].seen, task_id)
        summary.gate_settings = gate_settings(settings, self._bounds)
        if self._baseline:
            task_ids = {name: [t for s, t in selected if s == name] for name in dict(selected)}
            require_comparable(self._baseline.scored, summary, task_ids)
            self._baseline = judged_alike(
                self._baseline, summary, task_ids, self.suites.__getitem__, judge_settings(settings)
            )
        earlier: SavedTry = {}
        if settings.out:
            self._writer = FolderWriter(settings.out)
            if settings.resume:
                earlier = resume(settings.out, summary)
            self._writer.write_summary(summary)
        if self.live:
            self.live.start(self._samples, earlier, self._writer)
        self._summary = summary

    def _broken_rows(self, selected: list[Key]) -> dict[Key, str]:
        """They are found before the model is asked, so that no reply is spent on them."""
        broken = {
            (name, task_id): self.suites[name].left_out[task_id]
            for name, task_id in selected
            if task_id in self.suites[name].left_out
        }
        with closing(Judge(judge_settings(self.settings))) as judge:
            for name in (name for name, suite in self.suites.items() if suite.has_rows):
                task_ids = [task_id for suite, task_id in selected if suite == name]
                for task_id, reason in broken_problems(self.suites[name], task_ids, judge).items():
                    broken[name, task_id] = f"{self.suites[name].origin(task_id)}: {reason}"
        return broken

    def _seen_in_training(self) -> set[Key]:
        if not self.settings.train_data:
            return set()
        from pytest_rtlbench.datasets.overlap import find_overlap

        with closing(Judge(judge_settings(self.settings))) as judge:
            finds = find_overlap(self.settings.train_data, self.suites.values(), judge)
            return {(find.suite, find.task_id) for find in finds}

    def _sample_counts(self, selected: list[Key]) -> dict[Key, int]:
        saved = self.inputs.saved
        wanted = {
            name: self.settings.samples if suite.has_designs else None
            for name, suite in self.suites.items()
        }
        if not saved:
            return {key: wanted[key[0]] or 1 for key in selected}
        saved.require(selected, wanted)
        return {key: wanted[key[0]] or saved.count(key) for key in selected}

    def _validate_bounds(self) -> None:
        for bound in self._bounds:
            suite = self.suites[bound.suite]
            counts = [count for key, count in self._samples.items() if key[0] == bound.suite]
            parts = [part for p in suite.problems.values() for part in (p.level, *p.tags) if part]
            fewest = min(counts, default=bound.k or 1)
            bound.validate(measures_of(suite, self.settings), dict.fromkeys(parts), fewest)

    def replies(self, key: Key) -> Future[list[Reply]]:
        if self.live:
            return self.live.replies(key)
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
            replace(suite.answer(problem, reply), truncated=suite.truncated(problem, reply))
            for reply in replies.result()
        ]
        self._being_judged[key] = replies.result(), answers
        first_turns = {
            number: suite.answer(problem, Reply(reply.earlier[0].response))
            for number, reply in enumerate(replies.result())
            if reply.earlier
        }
        checks = tuple(check.name for check in checks_for(suite, self.settings))
        reference_check = suite.reference_check(key[1])
        if self._icarus and self._icarus.major != UPSTREAM_VERSION:
            reference_check = "try"
        return Task(
            problem,
            answers,
            checks,
            reference_check,
            self._icarus,
            suite.assesses or self.settings.model == "reference",
            first_turns,
        )

    def record(self, key: Key, judged: TaskResult) -> dict[str, object]:
        """Count an item's verdicts, and return its own figures."""
        assert self._summary
        name, task_id = key
        problem = self._problem(key)
        rows = sample_rows(name, problem, *self._being_judged.pop(key), judged)
        if self._writer:
            self._writer.add_samples(rows)
            self._writer.add_prompt(question_row(name, problem))
        # An item that another plugin runs again still counts once.
        self._tallies.get(name, {}).pop(task_id, None)
        counted = tally(rows, self._tallies)[name][task_id]
        if judged.reference and not judged.reference.passed:
            self._summary.suites[name].unwinnable.append(task_id)
            reason = self.suites[name].why_unwinnable(task_id, judged.reference)
            self._summary.suites[name].unwinnable_because[task_id] = reason
        if judged.assessment.empty_passes:
            self._summary.suites[name].passed_by_empty.append(task_id)
        if judged.assessment.weak:
            self._summary.suites[name].weak[task_id] = judged.assessment.weak
        if judged.assessment.controls and self.settings.model == "reference":
            self._summary.suites[name].controls[task_id] = judged.assessment.controls
        if problem.known_fault and counted.points["pass"] < counted.samples:
            self._summary.suites[name].known_faults[task_id] = problem.known_fault
        names = metric_names(self._summary.suites[name].measures, self._ks, counted.samples)
        figures: dict[str, object] = {metric: counted.value(metric) for metric in names}
        figures |= {"samples": counted.samples, "passed": int(counted.points["pass"])}
        if judged.assessment.weak:
            figures["weak"] = visible(judged.assessment.weak)
        if problem.level:
            figures["level"] = problem.level
        return figures

    def stop_asking(self) -> None:
        if self.live:
            self.live.close()

    def finish(self) -> Summary | None:
        """Score what was recorded, and decide the gates. None if the run never started."""
        self.stop_asking()
        if not (planned := self._summary):
            return None
        tallies = {name: self._tallies[name] for name in self.suites if name in self._tallies}
        suites = {}
        for name, suite in planned.suites.items():
            suite = replace(
                suite,
                unwinnable=sorted(set(suite.unwinnable)),
                unwinnable_because=dict(sorted(suite.unwinnable_because.items())),
                passed_by_empty=sorted(set(suite.passed_by_empty)),
                weak=dict(sorted(suite.weak.items())),
                controls=dict(sorted(suite.controls.items())),
                known_faults=dict(sorted(suite.known_faults.items())),
            )
            if self.live:
                cut = self.live.cut_prompts(name)
                suite.cut_prompts = cut.total()
                suite.cut_by_level = dict(sorted((key, n) for key, n in cut.items() if key))
                suite.notes = suite.notes + self.live.model.notes(name)
                suite.setup = suite.setup.without(self.live.model.not_applied())
            suites[name] = summarize(suite, tallies.get(name, {}).values(), self._ks)
        complete = all(suite.problems == suite.selected for suite in suites.values())
        scored = ScoredRun(replace(planned, complete=complete).with_suites(suites), tallies)
        return with_gates(scored, self._baseline.scored if self._baseline else None)

    def publish(self, summary: Summary) -> None:
        publish(summary, self._writer, self._baseline)

    def close(self) -> None:
        for part in (self.live, self._writer, self.inputs.saved):
            if part:
                part.close()

    def _problem(self, key: Key) -> Problem:
        return self.suites[key[0]].prepared(key[1])
