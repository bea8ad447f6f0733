"""What a run folder holds. Fields may be added with a default; none may change its meaning."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from pytest_rtlbench.records import Waveform

FORMAT = 1
Interval = tuple[float, float]


class Sample(Struct, omit_defaults=True):
    """A row of samples.jsonl."""

    suite: str
    task_id: str
    sample: int
    completion: str
    passed: bool
    verdict: str
    kind: str | None = None
    message: str = ""
    waveform: Waveform | None = None
    # For a next line:
    label: str | None = None
    es: int | None = None
    level: str | None = None
    repo: str | None = None
    # For a raw reply:
    response: str | None = None
    reasoning: str | None = None
    finish_reason: str | None = None
    truncated: bool = False
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    seed: int | None = None
    # With the deep check:
    deep_passed: bool | None = None
    deep_message: str = ""
    deep_waveform: Waveform | None = None


class Scores(Struct, kw_only=True):
    problems: int = 0
    samples: int = 0
    metrics: dict[str, float] = {}
    intervals: dict[str, Interval] = {}


class Setup(Struct):
    """What decides a suite's scores apart from the model. None: not known, or of no account."""

    data: str | None = None
    errata: int | None = None
    simulator: str | None = None
    timeout: float | None = None
    deep: int | None = None
    prompts: dict[str, Any] | None = None
    # The sampling that applied. A setting that the model did not take is None.
    sampling: dict[str, Any] | None = None
    # Those settings, with the values that were asked for.
    not_applied: dict[str, Any] = {}

    def as_asked(self) -> "Setup":
        """The set-up as it was known before the first request, which is when runs are matched."""
        return replace(
            self, sampling=self.sampling and self.sampling | self.not_applied, not_applied={}
        )

    def without(self, settings: Iterable[str]) -> "Setup":
        """The set-up, once these settings are known to have had no effect."""
        sampling = self.sampling or {}
        dropped = {
            name: sampling[name]
            for name in sorted(settings)
            if sampling.get(name) not in (None, "default")
        }
        applied = self.sampling and sampling | dict.fromkeys(dropped)
        return replace(self, sampling=applied, not_applied=self.not_applied | dropped)


class SuiteSummary(Scores, kw_only=True):
    # Problems in the data set, and those that the run set out to score.
    total: int = 0
    selected: int = 0
    official: bool = False
    # Metrics without their @k.
    measures: list[str] = []
    levels: dict[str, Scores] = {}
    verdicts: dict[str, int] = {}
    kinds: dict[str, dict[str, int]] = {}
    truncated: int = 0
    empty: int = 0
    # Problems whose own reference does not pass.
    unwinnable: list[str] = []
    # What the deep check caught: a task id, and the first counterexample.
    deep_catches: dict[str, str] = {}
    notes: list[str] = []
    setup: Setup = field(default_factory=Setup)


class Difference(Struct):
    metric: str
    baseline: float
    candidate: float
    # None with fewer than two problems or repositories.
    interval: Interval | None


class SuiteComparison(Struct):
    problems: int
    differences: list[Difference]
    lost: list[str]
    gained: list[str]
    # The change in each cause's share of the samples, in points.
    causes: dict[str, float]
    notes: list[str] = []


class Gate(Struct):
    name: str
    # None for a shard, whose gates wait for the merge.
    passed: bool | None
    message: str


class GateSettings(Struct):
    floors: list[str] = []
    baseline: str | None = None
    max_drop: float = 0
    detect: float = 5
    fail_inconclusive: bool = False


class Summary(Struct, kw_only=True):
    """summary.json."""

    format: int = FORMAT
    complete: bool
    model: str = ""
    # All that resumed parts or shards of one run must share, beyond each suite's setup.
    identity: dict[str, Any] = {}
    # A live model's mode, context length and tokenizer, and where each came from.
    profile: dict[str, str] = {}
    k: list[int] = []
    shard: tuple[int, int] | None = None
    # A digest of the items that were selected, before sharding.
    selection: str = ""
    suites: dict[str, SuiteSummary]
    gate_settings: GateSettings = field(default_factory=GateSettings)
    gates: list[Gate] = []
    comparison: dict[str, SuiteComparison] = {}
