"""The way of a design to its verdict under a CVDP harness."""

import math
import re

from msgspec.structs import replace

from pytest_rtlbench.errors import RejectedError
from pytest_rtlbench.judging.cvdp.container import Container
from pytest_rtlbench.judging.cvdp.services import Service, services_of
from pytest_rtlbench.judging.cvdp.verdicts import HarnessError, compiler_failure, verdict_of
from pytest_rtlbench.judging.limits import Limits
from pytest_rtlbench.records import Answer, Testbench, Verdict
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.modules import has_delays

# Filling a large memory also keeps time still, and passes upstream. So this is generous.
_STALLS_IN_THE_LIMIT = 6
# A wait that cannot be proven endless may be one for a slow but right design.
_LIMITS_IN_A_WAIT = 2
# A test that gets on has what upstream allows, which is 600 s for the usual 30.
_LIMITS_IN_A_SIMULATION = 20
_CLOCK_IN_C = re.compile(rb"""["']gpi["']|TRUST_INERTIAL""")


def harness_verdict(
    container: Container, testbench: Testbench, answer: Answer, limits: Limits
) -> Verdict:
    """A design passes if every service ends with the status 0."""
    if verdict := _missing_file(testbench, answer):
        return verdict
    container.lay_out(testbench, answer)
    stall = max(limits.cpu_seconds / _STALLS_IN_THE_LIMIT, 1)
    settings = {
        "RTLBENCH_SEED": str(testbench.seed),
        "RTLBENCH_STALL_SECONDS": str(stall),
        "RTLBENCH_WAIT_SECONDS": str(limits.cpu_seconds * _LIMITS_IN_A_WAIT),
        "RTLBENCH_COMPILE_SECONDS": str(math.ceil(limits.cpu_seconds)),
    } | testbench.environment
    if _may_have_delays(testbench, answer):
        settings["RTLBENCH_HAS_DELAYS"] = "1"
    if "RTLBENCH_HAS_DELAYS" in settings or any(map(_CLOCK_IN_C.search, testbench.files.values())):
        # With a clock that Python does not drive, time can rightly pass without the test waking.
        settings["RTLBENCH_STALL_SECONDS"] = settings["RTLBENCH_WAIT_SECONDS"]
    cpu_seconds = limits.cpu_seconds * _LIMITS_IN_A_SIMULATION
    for service in _services(testbench):
        ran, events = container.run_service(service, settings, cpu_seconds)
        events = [event | {"text": container.readable(event["text"])} for event in events]
        try:
            verdict = verdict_of(ran, events, cpu_seconds)
        except RejectedError as reason:
            return Verdict("rejected", str(reason))
        except HarnessError as error:
            error.args = (container.readable(str(error)),)
            raise
        if not verdict.passed:
            return replace(verdict, message=container.readable(verdict.message))
    return Verdict("pass")


def compiled_alone(
    container: Container, testbench: Testbench, answer: Answer, limits: Limits
) -> Verdict:
    """What the harness's compiler says of the design, with none of the harness's parameters."""
    if verdict := _missing_file(testbench, answer):
        return verdict
    container.lay_out(testbench, answer)
    names = [f"/code/{file.name}" for file in (*answer.given, *answer.written)]
    listed = _services(testbench)[0].environment.get("VERILOG_SOURCES", "").split()
    sources = [f".{name}" for name in listed if name in names] or [f".{name}" for name in names]
    command = [f"{container.tools}/bin/iverilog", "-g2012", "-o", "alone.vvp", *sources]
    ran = container.run(command, limits.cpu_seconds)
    if not ran.status:
        return Verdict("pass")
    try:
        return compiler_failure(ran.status, ran.stderr.replace("./code/", ""), limits.cpu_seconds)
    except RejectedError as reason:
        return Verdict("rejected", str(reason))


def _services(testbench: Testbench) -> list[Service]:
    files = testbench.files.items()
    return services_of({name.removeprefix("code/"): text.decode() for name, text in files})


def _missing_file(testbench: Testbench, answer: Answer) -> Verdict | None:
    """A file that the problem gives stays as it is, if the reply has no new version of it."""
    written = {file.name for file in answer.written}
    for path in testbench.paths_to_write:
        if path not in written and f"code/{path}" not in testbench.files:
            return Verdict("no_code", f"the reply lacks the file {path}")
    return None


def _may_have_delays(testbench: Testbench, answer: Answer) -> bool:
    own = [text.decode() for name, text in testbench.files.items() if name.endswith((".v", ".sv"))]
    source = "\n".join([*own, answer.code])
    # A macro can hide a delay from the parser.
    if "#" not in source or re.search("`(define|if|include)", source):
        return "#" in source
    try:
        return has_delays(source)
    except ParserError:
        return True
