"""The task `repair`: a module with one fault, and how it fails its test."""

from collections.abc import Iterator
from itertools import islice
from random import Random

from pytest_rtlbench.audit.mutants import tested_parameters
from pytest_rtlbench.importing.draft import Draft
from pytest_rtlbench.importing.quick_trial import verdict_on
from pytest_rtlbench.importing.tasks.base import MOST_IN_A_MODULE, MOST_TRIES, ProblemFolder, fenced
from pytest_rtlbench.importing.tasks.shown import shown_beside
from pytest_rtlbench.judging.judge import Judge
from pytest_rtlbench.judging.waveform import literal
from pytest_rtlbench.records import Verdict
from pytest_rtlbench.suites.own_prompts import SHOWS_HEADER
from pytest_rtlbench.support.text import clip
from pytest_rtlbench.verilog.comments import without_licence
from pytest_rtlbench.verilog.faults import faulty_versions, possible_faults
from pytest_rtlbench.verilog.faults.live_code import Fault, Original

_STEPS_SHOWN = 8


def repair_problems(judge: Judge, draft: Draft, chance: Random) -> Iterator[ProblemFolder]:
    testbench = draft.testbench()
    top, count = testbench.design_top, 0
    for _, faulty in islice(_faulty_versions(judge, draft, chance), MOST_TRIES):
        # Exactly what the model is shown must fail.
        shown = without_licence(faulty)
        verdict = verdict_on(judge, testbench, shown)
        if verdict.verdict == "mismatch":
            count += 1
            parts = [
                f"The module {top} below has one fault. Write the whole file again, corrected.",
                fenced(shown),
                "This is how it fails its test:",
                fenced(_failure(verdict), "text"),
                SHOWS_HEADER,
            ]
            task_id = f"{draft.name}-repair-{count}"
            yield ProblemFolder(task_id, draft.files("\n\n".join(parts) + "\n"), len(shown))
        if count == MOST_IN_A_MODULE:
            return


def _faulty_versions(judge: Judge, draft: Draft, chance: Random) -> Iterator[tuple[Fault, str]]:
    code, testbench, resets = draft.code, draft.testbench(), draft.settings.resets
    assert testbench.reference
    source = judge.front_end(testbench).preprocessed(testbench.reference)
    name = testbench.reference.written[0].name
    original = Original(testbench.design_top, name, code, None if resets is None else tuple(resets))
    sets = tested_parameters(judge, testbench)
    faults = {fault for each in sets for fault in possible_faults(source, original, each)}
    return faulty_versions(code, faults, shown_beside(draft), chance)


def _failure(verdict: Verdict) -> str:
    """The test's message, and the last steps before it where the signals are known."""
    waveform, message = verdict.waveform, clip(verdict.message, 2000)
    if not waveform:
        return message
    now = waveform.failed_at
    signals = {
        name: own[max(now + 1 - _STEPS_SHOWN, 0) : now + 1]
        for name, own in waveform.signals.items()
    }
    rows = [
        f"  {name}: {' '.join(clip(literal(bits), 24) for bits in values)}"
        for name, values in signals.items()
        if not name.endswith(("_ref", "_dut")) and len(set(values)) > 1
    ]
    if not rows:
        return message
    return "\n".join([message, "the inputs that changed, step by step up to the mismatch:", *rows])
