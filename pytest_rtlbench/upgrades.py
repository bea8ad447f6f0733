"""Bringing what earlier releases stored into today's form, as it is read. No file is changed.

No other module asks which release wrote a run folder or a benchmarks.yaml.
"""

from typing import Any

from pytest_rtlbench.scoring.summary import Summary
from pytest_rtlbench.support.secrets import hidden

# Earlier releases had no such suites, so a project may have its own by these names.
_NAMES_ONCE_FREE = ("cvdp", "chipbench_gen", "chipbench_debug", "rtllm_v1")


def upgrade_entry(name: str, given: dict[str, Any], built_in: dict[str, Any]) -> None:
    """Upgrade an entry of a project's benchmarks.yaml, and the `built_in` one that it adds to."""
    if name in _NAMES_ONCE_FREE and "kind" in given:
        built_in.clear()
    # This was the first release's name for the kind.
    if given.get("kind") == "cocotb":
        given["kind"] = "folders"


def upgrade_summary(summary: Summary) -> None:
    # Only release 0.1.0 did not record its version.
    if not summary.version:
        _from_the_first_release(summary)
    _hide_secrets(summary)


def _from_the_first_release(summary: Summary) -> None:
    # It did not say how its suites were chosen, and gave no causes.
    summary.suites_were_named = not summary.model.startswith("replay:")
    for suite in summary.suites.values():
        suite.unrecorded = ("causes",)
        # It had no errata for RTLLM, the suite with syntax_pass, and recorded none even when asked.
        if "syntax_pass" in suite.measures:
            suite.unrecorded += ("errata",)
    # A gate had no third state, and only its message told of one that could not decide.
    for gate in summary.gates:
        if gate.passed is not None and "Too small to tell" not in gate.message:
            gate.status = "passed" if gate.passed else "failed"


def _hide_secrets(summary: Summary) -> None:
    """Release 0.2.0 stored these as they were typed."""
    if "engine_args" in summary.identity:
        summary.identity["engine_args"] = hidden(summary.identity["engine_args"])
    for suite in summary.suites.values():
        if (sampling := suite.setup.sampling) and "extra_body" in sampling:
            sampling["extra_body"] = hidden(sampling["extra_body"])
