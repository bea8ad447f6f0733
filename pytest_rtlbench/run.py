"""One run, as its controller sees it: Problem -> Reply -> Task, and Verdict -> Scores -> Gates.

Workers are sent each task and send back its verdicts. They need no data set, model or folder.
"""

from concurrent.futures import Future
from pathlib import Path

import msgspec
from msgspec.structs import replace

from pytest_rtlbench.check import Checked, Task
from pytest_rtlbench.config import load_config
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.inputs import open_inputs
from pytest_rtlbench.live import Live
from pytest_rtlbench.models import model_entry
from pytest_rtlbench.records import Answer, Key, Problem, Reply, Verdict
from pytest_rtlbench.results import folder
from pytest_rtlbench.results.compare import Scored, require_comparable
from pytest_rtlbench.results.floors import parse_floor
from pytest_rtlbench.results.gates import gate_settings, with_gates
from pytest_rtlbench.results.metrics import Tallies, metric_names, summarize, tally
from pytest_rtlbench.results.publish import publish
from pytest_rtlbench.results.summary import Sample, Setup, SuiteSummary, Summary
from pytest_rtlbench.settings import Settings
from pytest_rtlbench.sim.toolchain import UPSTREAM_VERSION, Icarus, find_icarus
from pytest_rtlbench.suites import suite_entry
from pytest_rtlbench.suites.base import Suite
from pytest_rtlbench.suites.lines import LineSuite
from pytest_rtlbench.suites.stimulus import DEEP_VERSION
from pytest_rtlbench.text import some


class Run:
    def __init__(self, settings: Settings, root: Path) -> None:
        """Refuses what is wrong whatever the selection. Nothing is written yet."""
        self.settings = settings
        self._config = config = load_config(settings.config, root)
        saved_output = settings.model == "reference" or settings.model.startswith("replay:")
        self._entry = None if saved_output else model_entry(settings, config)
        self._floors = list(dict.fromkeys(map(parse_floor, [*config.gates, *settings.min])))
        self._baseline = folder.read_scored(settings.baseline) if settings.baseline else None
        if settings.out and not settings.resume:
            folder.require_unused(settings.out, ", or go on with that run: --rtlbench-resume")
        self.inputs = open_inputs(settings, config)
        self.suites = self.inputs.suites
        for floor in self._floors:
            suite_entry(floor.suite, config)
            if floor.suite not in self.suites:
                raise RtlbenchError(
                    f"floor {floor.text}: the run would score none of its items, since "
                    f"{floor.suite} is not among its suites ({some(self.suites)})"
                )
        self._ks = sorted({*settings.k, *(floor.k for floor in self._floors if floor.k)})
        self._icarus: Icarus | None = None
        self._live: Live | None = None
        self._writer: folder.FolderWriter | None = None
        self._summary: Summary | None = None
        self._samples: dict[Key, int] = {}
        self._sent: dict[Key, tuple[list[Reply], list[Answer]]] = {}
        self._tallies: Tallies = {}

    @property
    def gated(self) -> bool:
        return bool(self._floors or self._baseline)

    def open_model(self) -> None:
        """Learn what a live model is. Nothing is loaded, and no reply is asked for."""
        if self._entry:
            self._live = Live(self._entry, self.settings, self._config, self.suites)

    @property
    def profile(self) -> dict[str, str]:
        return self._live.model.profile.describe() if self._live else {}

    def stop_asking(self) -> None:
        if self._live:
            self._live.close()

    def start(self, selected: list[Key], selection: str) -> None:
        """Refuses what is wrong with this selection, then starts generation."""
        settings, saved = self.settings, self.inputs.saved
        wanted = {
            name: None if isinstance(suite, LineSuite) else settings.samples
            for name, suite in self.suites.items()
        }
        if saved:
            saved.require(selected, wanted)
        self._samples = {
            key: wanted[key[0]] or (saved.count(key) if saved else 1) for key in selected
        }
        for floor in self._floors:
            suite = self.suites[floor.suite]
            counts = [count for key, count in self._samples.items() if key[0] == floor.suite]
            levels = dict.fromkeys(p.level for p in suite.problems.values() if p.level)
            floor.validate(self._measures(suite), levels, min(counts, default=floor.k or 1))
        # Every shard must record the same set-up, even one that happens to get no design.
        used = {name for name, _ in selected} if not settings.shard else set(self.suites)
        if any(not isinstance(self.suites[name], LineSuite) for name in used):
            self._icarus = find_icarus(settings.iverilog)
        summary = self._planned(selection)
        if self._baseline:
            task_ids = {name: [t for s, t in selected if s == name] for name in dict(selected)}
            require_comparable(self._baseline, summary, task_ids)
        earlier: dict[Key, dict[int, Reply]] = {}
        if settings.out:
            self._writer = folder.FolderWriter(settings.out)
            earlier = self._writer.resume(summary) if settings.resume else {}
            self._writer.write_summary(summary)
        if self._live:
            self._live.start(self._samples, earlier, self._writer)
        self._summary = summary

    def replies(self, key: Key) -> Future[list[Reply]]:
        if self._live and self._live.generation:
            return self._live.generation.replies[key]
        ready: Future[list[Reply]] = Future()
        count = self._samples[key]
        reference = Reply(self._problem(key).reference.code, raw=False)
        ready.set_result(
            self.inputs.saved.replies(key, count) if self.inputs.saved else [reference] * count
        )
        return ready

    def task(self, key: Key, replies: Future[list[Reply]]) -> Task:
        """Raises the fault that kept the replies from coming, if there was one."""
        if (
            replies.exception()
            and self._live
            and self._live.generation
            and self._live.generation.fatal
        ):
            raise self._live.generation.fatal
        suite, problem = self.suites[key[0]], self._problem(key)
        answers = [suite.answer(problem, reply) for reply in replies.result()]
        self._sent[key] = replies.result(), answers
        deep = suite.deepen(problem) if "deep_pass" in self._measures(suite) else None
        upstreams = not self._icarus or self._icarus.major == UPSTREAM_VERSION
        return Task(
            problem, answers, deep, suite.doubt(key[1]) if upstreams else "try", self._icarus
        )

    def record(self, key: Key, checked: Checked) -> dict[str, object]:
        """Count an item's verdicts, and return its own figures."""
        assert self._summary
        name, task_id = key
        suite, problem = self.suites[name], self._problem(key)
        # An item that another plugin runs again still counts once.
        self._tallies.get(name, {}).pop(task_id, None)
        rows = [
            _sample(suite, problem, number, *parts)
            for number, parts in enumerate(zip(*self._sent.pop(key), checked.verdicts, strict=True))
        ]
        counted = tally(rows, self._tallies)[name][task_id]
        if checked.reference and not checked.reference.passed:
            self._summary.suites[name].unwinnable.append(task_id)
        if self._writer:
            self._writer.add_samples(rows)
            self._writer.add_prompt(_asked(name, problem))
        names = metric_names(self._measures(suite), self._ks, counted.samples)
        figures: dict[str, object] = {metric: counted.value(metric) for metric in names}
        figures |= {"samples": counted.samples, "passed": int(counted.points["pass"])}
        return figures | ({"level": problem.level} if problem.level else {})

    def finish(self) -> Summary | None:
        """Score what was recorded. None if the run never started."""
        if not (planned := self._summary):
            return None
        tallies = {name: self._tallies[name] for name in self.suites if name in self._tallies}
        suites = {}
        for name, suite in planned.suites.items():
            suite = replace(suite, unwinnable=sorted(set(suite.unwinnable)))
            if self._live:
                suite.notes = suite.notes + self._live.model.notes(name)
                suite.setup = suite.setup.without(self._live.model.not_applied())
            suites[name] = summarize(suite, tallies.get(name, {}).values(), self._ks)
        complete = all(suite.problems == suite.selected for suite in suites.values())
        scored = Scored(replace(planned, complete=complete, suites=suites), tallies)
        return with_gates(scored, self._baseline)

    def publish(self, summary: Summary) -> None:
        publish(summary, self._writer)

    def close(self) -> None:
        for part in (self._live, self._writer, self.inputs.saved):
            if part:
                part.close()

    def _problem(self, key: Key) -> Problem:
        return self.suites[key[0]].problems[key[1]]

    def _measures(self, suite: Suite) -> list[str]:
        return [*suite.metrics, *["deep_pass"] * (self.settings.deep and suite.can_deepen)]

    def _planned(self, selection: str) -> Summary:
        settings = self.settings
        identity = self._live.identity if self._live else {"replies": self.inputs.fingerprint}
        return Summary(
            complete=False,
            model=settings.model,
            identity={**identity, "samples": settings.samples},
            profile=self.profile,
            k=self._ks,
            shard=settings.shard,
            selection=selection,
            suites={name: self._planned_suite(suite) for name, suite in self.suites.items()},
            gate_settings=gate_settings(settings, self._floors),
        )

    def _planned_suite(self, suite: Suite) -> SuiteSummary:
        measures = self._measures(suite)
        setup = Setup(
            suite.digest, suite.errata, deep=DEEP_VERSION if "deep_pass" in measures else None
        )
        notes = [suite.data_note] if suite.data_note else []
        if self._icarus and not isinstance(suite, LineSuite):
            setup.simulator, setup.timeout = f"Icarus {self._icarus.version}", self.settings.timeout
            notes += ["it has no deep check"] * (self.settings.deep and not suite.can_deepen)
        if self._live:
            asking = self._live.asking[suite.name]
            setup = msgspec.convert(msgspec.to_builtins(setup) | asking.setup, Setup)
            notes += [*asking.notes, *self._live.model.profile.notes]
        elif self.inputs.origin and (origin := self.inputs.origin.suites.get(suite.name)):
            setup.prompts, setup.sampling = origin.setup.prompts, origin.setup.sampling
            setup.not_applied = origin.setup.not_applied
        return SuiteSummary(
            total=len(suite.problems),
            selected=sum(name == suite.name for name, _ in self._samples),
            official=suite.official,
            measures=measures,
            notes=notes,
            setup=setup,
        )


def _asked(suite: str, problem: Problem) -> dict[str, str]:
    """What the report shows of a problem. A live model's exact prompt is added to this."""
    question = f"{problem.question.strip(chr(10))}\n\n{problem.header.strip()}".strip("\n")
    reference = {"reference": problem.reference.code} if problem.testbench else {}
    return {"suite": suite, "task_id": problem.task_id, "question": question, **reference}


def _sample(
    suite: Suite, problem: Problem, number: int, reply: Reply, answer: Answer, verdict: Verdict
) -> Sample:
    deep = verdict.deep
    return Sample(
        suite.name,
        problem.task_id,
        number,
        answer.code,
        verdict.passed,
        verdict.verdict,
        kind=verdict.kind,
        message=verdict.message,
        waveform=verdict.waveform,
        label=None if problem.testbench else problem.target,
        es=verdict.es,
        level=problem.level,
        repo=problem.repo,
        response=reply.text if reply.raw else None,
        reasoning=reply.reasoning,
        finish_reason=reply.finish_reason,
        truncated=suite.truncated(problem, reply),
        prompt_tokens=reply.prompt_tokens,
        completion_tokens=reply.completion_tokens,
        seed=reply.seed,
        deep_passed=deep.passed if deep else None,
        deep_message=deep.message if deep else "",
        deep_waveform=deep.waveform if deep else None,
    )
