"""Live models behind a server. A stand-in gives the faults that a real one cannot be made to."""

import itertools
import json
import signal
import threading
import time
from contextlib import suppress
from subprocess import TimeoutExpired

import pytest
from harness import (
    MAJORITY,
    ONLY_MAJORITY,
    ONLY_STARTER,
    RIGHT,
    finish,
    read_rows,
    wait_until,
    write_character_tokenizer,
)
from loopback import Response, completion, failure, model, streamed

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.models import connection
from pytest_rtlbench.support.secrets import hidden

pytestmark = pytest.mark.usefixtures("usual_cache")

OUT = "--rtlbench-out=run"


@pytest.fixture
def short_pauses(monkeypatch):
    """For retries in the test's own process."""
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.001)


@pytest.mark.parametrize(
    ("mode", "path", "workers"),
    [("chat", "chat/completions", "1"), ("completion", "completions", "0")],
)
def test_settings_are_sent_and_recorded_and_the_key_is_not(project, serve, mode, path, workers):
    project.env["RTLBENCH_API_KEY"] = "sk-hunter2"
    server = serve(model())
    options = ["samples=3", "temperature=0.3", "top-p=0.9", "max-tokens=77", f"mode={mode}"]
    options = [f"--rtlbench-{option}" for option in options]
    ran = project.pytest("tuned", server.endpoint, *ONLY_MAJORITY, OUT, *options, "-n", workers)
    assert ran.status == 0, ran.text

    last = server.requests[-1]
    assert (last.path, last.headers["Authorization"]) == (f"/v1/{path}", "Bearer sk-hunter2")
    assert [(b["temperature"], b["top_p"], b["max_tokens"]) for b in server.posted] == [
        (0.3, 0.9, 77)
    ] * 3
    rows, (asked,) = project.samples(), read_rows(project / "run/prompts.jsonl")
    assert len({row["seed"] for row in rows} & {body["seed"] for body in server.posted}) == 3
    assert {(r["response"], r["finish_reason"], r["completion_tokens"]) for r in rows} == {
        (RIGHT, "stop", 7)
    }
    assert asked["prompt"] == (last.body.get("prompt") or last.body["messages"][-1]["content"])
    assert project.summary()["suites"]["starter"]["setup"]["sampling"]["max_tokens"] == 77
    assert not any("hunter2" in path.read_text() for path in (project / "run").iterdir())


def test_concurrency_is_the_runs_and_not_a_workers(project, serve):
    together = threading.Barrier(8, timeout=30)

    def reply(request):
        together.wait()
        return completion(request)

    server = serve(model(reply))
    options = ["--rtlbench-samples=16", "--rtlbench-concurrency=8", "-n", "2"]
    assert project.pytest("tuned", server.endpoint, *ONLY_MAJORITY, *options).status == 0
    assert len(server.posted) == 16


def test_samples_of_one_repository_are_asked_together(with_data, serve):
    server = serve(model())
    options = [
        "--rtlbench-suite=rtl_repo",
        "--rtlbench-concurrency=1",
        "--rtlbench-mode=completion",
    ]
    with_data.pytest("tuned", server.endpoint, *options, "-k", "ctx_4k or ctx_8k or ctx_12k")
    names = [body["prompt"].partition("\n")[0] for body in server.posted]
    assert len(names) > len(list(itertools.groupby(names))) == len(set(names))


def test_passing_faults_are_retried(project, serve, short_pauses):
    faults = [failure(429), failure(503), None]
    server = serve(model(lambda request: faults.pop() if faults else completion(request)))
    summary = project.evaluate("tuned", **MAJORITY, endpoint=server.api)
    assert summary["suites"]["starter"]["metrics"] == {"pass@1": 100} and len(server.posted) == 4


@pytest.mark.parametrize(
    ("response", "words", "requests"),
    [
        (failure(500), "HTTP 500", 6),
        (Response({"choices": []}), "no usable choice", 1),
        (Response(b"<html>"), "no usable choice", 1),
        (Response({"choices": [{"message": {}, "finish_reason": "abort"}]}), "gave up", 1),
    ],
)
def test_a_fault_is_an_error_and_never_a_wrong_answer(project, serve, response, words, requests):
    server = serve(model(lambda _: response))
    floor = "--rtlbench-min=starter:pass@1=0"
    ran = project.pytest("tuned", server.endpoint, *ONLY_MAJORITY, OUT, floor)
    assert ran.refused(words, "1 error", "gate FAILED") and len(server.posted) == requests
    assert not project.samples() and not project.summary()["complete"]


@pytest.mark.parametrize(
    ("response", "words", "workers"),
    [
        (failure(401, "sk-hunter2 is wrong"), "Check the API key", "0"),
        (failure(401, "sk-hunter2 is wrong"), "Check the API key", "2"),
        (failure(404), "It lists: tuned", "0"),
    ],
)
def test_a_fault_of_the_whole_run_is_said_once(project, serve, response, words, workers):
    project.env["RTLBENCH_API_KEY"] = "sk-hunter2"
    server = serve(model(lambda _: response))
    ran = project.pytest("tunde", server.endpoint, ONLY_STARTER, "-n", workers)
    assert ran.refused("1 error") and ran.text.count(words) == 1 and "hunter2" not in ran.text


def test_a_dead_server(project, serve, short_pauses):
    server = serve(lambda _: None)
    with pytest.raises(RtlbenchError, match=r"Is the server running\?"):
        project.evaluate("tuned", "starter", endpoint=server.api)
    assert server.requests and not server.posted


def test_a_prompt_that_the_server_cut(project, serve):
    server = serve(model(lambda request: completion(request, prompt_tokens=5)))
    with pytest.raises(RtlbenchError, match=r"cut the prompt.*--rtlbench-context"):
        project.evaluate("tuned", "starter_repo", endpoint=server.api)


@pytest.mark.parametrize(
    ("field", "said"),
    [
        ("top_k", "Unrecognized request argument supplied: top_k"),
        ("max_tokens", "'max_tokens' is not supported. Use 'max_completion_tokens' instead."),
    ],
)
def test_a_refused_field_is_left_out_or_spelled_otherwise(project, serve, field, said):
    server = serve(model(lambda r: failure(400, said) if field in r.body else completion(r)))
    options = [*ONLY_MAJORITY, "--rtlbench-top-k=5"]
    ran = project.pytest("tuned", server.endpoint, *options, OUT)
    assert ran.status == 0 and ("the server has no top-k" in ran.out) == (field == "top_k")
    limit = "max_tokens" if field == "top_k" else "max_completion_tokens"
    assert server.posted[-1][limit] == 1024
    sampling = project.summary()["suites"]["starter"]["setup"]["sampling"]
    assert sampling["top_k"] == (None if field == "top_k" else 5)
    gated = {"endpoint": server.api, "top_k": 5, "baseline": "run", "allow_inconclusive": True}
    (gate,) = project.evaluate("tuned", **MAJORITY, **gated)["gates"]
    assert gate["passed"], gate


def test_a_reasoning_model(project, serve):
    def reply(request):
        if "temperature" in request.body:
            return failure(400, "Unsupported value: 'temperature' does not support 0.8.")
        return completion(request)

    server = serve(model(reply))
    arguments = [
        server.endpoint,
        *ONLY_MAJORITY,
        '--rtlbench-extra-body={"reasoning_effort": "low"}',
    ]
    assert project.pytest("tuned", *arguments).refused("--rtlbench-temperature=default")
    arguments += [f"--rtlbench-{name}=default" for name in ("temperature", "top-p", "top-k")]
    assert project.pytest("tuned", *arguments, OUT).status == 0
    sent = server.posted[-1]
    assert sent["reasoning_effort"] == "low" and not {"temperature", "top_p", "top_k"} & set(sent)
    sampling = project.summary()["suites"]["starter"]["setup"]["sampling"]
    assert (sampling["temperature"], sampling["extra_body"]) == (
        "default",
        {"reasoning_effort": hidden("low")},
    )


def test_the_header_says_how_the_model_is_asked_and_why(project, serve):
    settings = {"chat_template": "{{ x }}<|im_end|>", "eos_token": "<|endoftext|>"}
    project.write("base/tokenizer_config.json", json.dumps(settings))
    server = serve(model(meta={"n_ctx": 4096}))
    ran = project.pytest("base", server.endpoint, *ONLY_MAJORITY)
    header = ran.out.partition("collected")[0]
    assert "mode: chat (the model has a chat template; for a base model give" in header
    assert f"engine: the server at {server.url}" in header
    assert "context: 4,096 tokens (from the server)" in header
    assert "tokenizer: not known (give --rtlbench-tokenizer)" in header
    assert "its files suggest a base model" in ran.out


@pytest.mark.parametrize("stops", [True, False])
def test_a_base_model_is_stopped_and_its_whole_answer_is_not_truncated(project, serve, stops):
    text = RIGHT + "\n// The next problem\nmodule other(input a"
    server = serve(model(lambda request: streamed(request, text)))
    options = ["--rtlbench-mode=completion", OUT] + ([] if stops else ["--rtlbench-no-stop"])
    ran = project.pytest("tuned", server.endpoint, *ONLY_MAJORITY, *options)
    assert ran.status == 0 and "truncated" not in ran.out
    assert project.samples()[0]["response"] == (text[: text.index("module o")] if stops else text)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_ctrl_c_stops_new_requests_at_once(project, serve, workers):
    interrupted = threading.Event()

    def reply(request):
        interrupted.wait(60)
        return completion(request)

    server = serve(model(reply))
    options = ["--rtlbench-samples=20", "--rtlbench-concurrency=2", "-n", workers]
    run = project.start_pytest("tuned", server.endpoint, ONLY_STARTER, *options)
    wait_until(lambda: len(server.posted) == 2)
    run.send_signal(signal.SIGINT)
    # The replies come only once the run has had time to notice.
    with suppress(TimeoutExpired):
        run.wait(1)
    interrupted.set()
    assert finish(run).refused("KeyboardInterrupt") and len(server.posted) == 2


def test_a_server_that_never_answers(project, serve):
    project.env["RTLBENCH_SERVER_TIMEOUT"] = "1"
    server = serve(model(lambda _: time.sleep(30)))
    ran = project.pytest("tuned", server.endpoint, ONLY_STARTER)
    assert ran.refused("said nothing for 1 s", "1 error") and len(server.posted) == 13


@pytest.mark.parametrize("proxy", ["socks9://[", "dead"])
def test_a_broken_proxy_is_named(project, serve, short_pauses, proxy):
    project.env = {k: v for k, v in project.env.items() if not k.lower().endswith("_proxy")}
    project.env["HTTP_PROXY"] = serve(lambda _: None).url if proxy == "dead" else proxy
    with pytest.raises(RtlbenchError, match="through the proxy"):
        project.evaluate("tuned", **MAJORITY, endpoint="http://server.invalid/v1")


def test_a_retired_model_is_said_to_be_retired(project, serve):
    server = serve(model(lambda _: failure(404, "The model does not exist")))
    project.write("benchmarks.yaml", "models: {gpt-4: {tokenizer: characters}}")
    write_character_tokenizer(project / "characters")
    with pytest.raises(RtlbenchError, match="OpenAI retired gpt-4-turbo on 2026-10-23"):
        project.evaluate("gpt-4", **MAJORITY, endpoint=server.api)


@pytest.mark.parametrize("option", ["--fixtures", "--setup-plan", "--collect-only"])
def test_listing_never_calls_the_model(project, serve, option):
    server = serve(model())
    ran = project.pytest("tuned", server.endpoint, ONLY_STARTER, OUT, option)
    assert ran.status == 0 and "collected 13 items" in ran.out, ran.text
    assert not server.requests and not (project / "run").exists()


def test_truncated_and_empty_replies_are_counted(project, serve):
    server = serve(model(lambda r: completion(r, None, "length", reasoning_content="Hmm")))
    ran = project.pytest("tuned", server.endpoint, *ONLY_MAJORITY, OUT)
    assert "1 of 1 replies were truncated: raise --rtlbench-max-tokens" in ran.out
    assert "1 of 1 replies were empty" in ran.out and project.samples()[0]["reasoning"] == "Hmm"


def test_resume_after_a_kill_asks_only_for_what_is_missing(project, serve):
    count, hang = itertools.count(), threading.Event()

    def reply(request):
        if next(count) == 5:
            hang.wait()
        return completion(request)

    server = serve(model(reply))
    arguments = [
        server.endpoint,
        ONLY_STARTER,
        OUT,
        "--rtlbench-concurrency=1",
        "--rtlbench-samples=2",
    ]
    run = project.start_pytest("tuned", *arguments)
    wait_until(lambda: len(server.posted) == 6)
    run.kill()
    finish(run)
    hang.set()
    with (project / "run/replies.jsonl").open("a") as log:
        log.write('{"suite": "sta')

    assert project.pytest("tuned", *arguments).refused("--rtlbench-resume")
    same = {"endpoint": server.api, "out": "run", "samples": 2, "resume": True}
    with pytest.raises(RtlbenchError, match="model: tuned, then other"):
        project.evaluate("other", "starter", **same)
    with pytest.raises(RtlbenchError, match=r"top_p: 0\.95, then"):
        project.evaluate("tuned", "starter", **same, top_p=0.5)
    project.pytest("tuned", *arguments, "--rtlbench-resume")
    assert len(server.posted) == 6 + 26 - 5
    assert project.summary()["complete"] and len(project.samples()) == 26


def test_replies_are_not_reused_by_another_run(project, serve):
    server = serve(model())
    for _ in range(2):
        project.evaluate("tuned", **MAJORITY, endpoint=server.api)
    assert len(server.posted) == 2


def test_a_bad_floor_is_refused_before_any_request(project, serve):
    server = serve(model())
    ran = project.pytest("tuned", server.endpoint, ONLY_STARTER, "--rtlbench-min=starter:pass@5=10")
    assert ran.refused("needs 5 samples") and not server.posted
