"""Live models behind a server. A stand-in gives the faults that a real one cannot be made to."""

import itertools
import json
import signal
import threading
import time

import pytest
from harness import (
    ALLOW,
    ONLY_MAJORITY,
    ONLY_STARTER,
    RIGHT,
    finish,
    read_rows,
    wait_until,
    write_character_tokenizer,
)
from loopback import Response, completion, failure, model, streamed

from pytest_rtlbench.support.secrets import hidden

OUT = "--rtlbench-out=run"


@pytest.mark.parametrize(
    ("mode", "path"), [("chat", "chat/completions"), ("completion", "completions")]
)
def test_settings_are_sent_and_recorded_and_the_key_is_not(project, serve, mode, path):
    project.env["RTLBENCH_API_KEY"] = "sk-hunter2"
    server = serve(model())
    options = ["samples=3", "temperature=0.3", "top-p=0.9", "max-tokens=77", f"mode={mode}"]
    options = [f"--rtlbench-{option}" for option in options]
    ran = project.pytest("tuned", server.endpoint, *ONLY_MAJORITY, OUT, *options, "-n", "2")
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


def test_passing_faults_are_retried(project, serve):
    faults = [failure(429), failure(503), None]
    server = serve(model(lambda request: faults.pop() if faults else completion(request)))
    assert project.pytest("tuned", server.endpoint, *ONLY_MAJORITY).status == 0
    assert len(server.posted) == 4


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


@pytest.mark.parametrize("workers", ["0", "2"])
@pytest.mark.parametrize(
    ("response", "words"),
    [(failure(401, "sk-hunter2 is wrong"), "Check the API key"), (failure(404), "It lists: tuned")],
)
def test_a_fault_of_the_whole_run_is_said_once(project, serve, response, words, workers):
    project.env["RTLBENCH_API_KEY"] = "sk-hunter2"
    server = serve(model(lambda _: response))
    ran = project.pytest("tunde", server.endpoint, ONLY_STARTER, "-n", workers)
    assert ran.refused("1 error") and ran.text.count(words) == 1 and "hunter2" not in ran.text


def test_a_dead_server(project, serve):
    server = serve(lambda _: None)
    assert project.pytest("tuned", server.endpoint, ONLY_STARTER).refused("Is the server running?")
    assert not server.posted


def test_a_prompt_that_the_server_cut(project, serve):
    server = serve(model(lambda request: completion(request, prompt_tokens=5)))
    ran = project.pytest("tuned", server.endpoint, "--rtlbench-suite=starter_repo")
    assert ran.refused("cut the prompt", "--rtlbench-context")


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
    assert 1024 in server.posted[-1].values()
    sampling = project.summary()["suites"]["starter"]["setup"]["sampling"]
    assert sampling["top_k"] == (None if field == "top_k" else 5)
    again = project.pytest("tuned", server.endpoint, *options, "--rtlbench-baseline=run", ALLOW)
    assert again.status == 0, again.text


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
    time.sleep(1)
    interrupted.set()
    assert finish(run).refused("KeyboardInterrupt") and len(server.posted) == 2


def test_a_server_that_never_answers(project, serve):
    project.env["RTLBENCH_SERVER_TIMEOUT"] = "1"
    server = serve(model(lambda _: time.sleep(30)))
    ran = project.pytest("tuned", server.endpoint, ONLY_STARTER)
    assert ran.refused("said nothing for 1 s", "1 error") and len(server.posted) == 13


@pytest.mark.parametrize("proxy", ["socks9://[", "dead"])
def test_a_broken_proxy_is_named(project, serve, proxy):
    project.env = {k: v for k, v in project.env.items() if not k.lower().endswith("_proxy")}
    project.env["HTTP_PROXY"] = serve(lambda _: None).url if proxy == "dead" else proxy
    ran = project.pytest("tuned", "--rtlbench-endpoint=http://server.invalid/v1", *ONLY_MAJORITY)
    assert ran.refused("through the proxy")


def test_a_retired_model_is_said_to_be_retired(project, serve):
    server = serve(model(lambda _: failure(404, "The model does not exist")))
    project.write("benchmarks.yaml", "models: {gpt-4: {tokenizer: characters}}")
    write_character_tokenizer(project / "characters")
    ran = project.pytest("gpt-4", server.endpoint, *ONLY_MAJORITY)
    assert ran.refused("OpenAI retired gpt-4-turbo on 2026-10-23")


@pytest.mark.parametrize("option", ["--fixtures", "--setup-plan", "--collect-only"])
def test_listing_never_calls_the_model(project, serve, option):
    server = serve(model())
    ran = project.pytest("tuned", server.endpoint, ONLY_STARTER, OUT, option)
    assert ran.status == 0 and not server.requests and not (project / "run").exists(), ran.text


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
    arguments.append("--rtlbench-resume")
    assert project.pytest("other", *arguments).refused("model: tuned, then other")
    assert project.pytest("tuned", *arguments, "--rtlbench-top-p=0.5").refused("top_p: 0.95, then")
    project.pytest("tuned", *arguments)
    assert len(server.posted) == 6 + 26 - 5
    assert project.summary()["complete"] and len(project.samples()) == 26


def test_replies_are_not_reused_by_another_run(project, serve):
    server = serve(model())
    for _ in range(2):
        project.pytest("tuned", server.endpoint, *ONLY_MAJORITY)
    assert len(server.posted) == 2


def test_a_bad_floor_is_refused_before_any_request(project, serve):
    server = serve(model())
    ran = project.pytest("tuned", server.endpoint, ONLY_STARTER, "--rtlbench-min=starter:pass@5=10")
    assert ran.refused("needs 5 samples") and not server.posted
