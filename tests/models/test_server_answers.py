"""Each server's own way of answering, from server_answers.yaml."""

from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
import yaml
from loopback import Response, failure, model, streamed

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.config.catalog import ModelEntry
from pytest_rtlbench.models import connection
from pytest_rtlbench.models.base import Decoding, Request
from pytest_rtlbench.models.server import ServerModel
from pytest_rtlbench.records import Prompt
from pytest_rtlbench.replies.whole import can_stop_after_line

CASES = yaml.safe_load(Path(__file__).with_name("server_answers.yaml").read_text())


def request(tokens=30):
    is_whole = partial(can_stop_after_line, chat=True)
    return Request("s", "t", 0, Prompt("x", tokens=tokens), Decoding(0.2, 1, 50, 50), 1, is_whole)


@pytest.fixture
def ask(serve, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr(connection, "FIRST_PAUSE", 0.001)

    def open_model(answer, query=""):
        server = serve(answer)
        entry = ModelEntry("tuned", endpoint=f"{server.url}/v1{query}")
        return server, closing(ServerModel(entry, None))

    return open_model


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_servers_answer(ask, case):
    def answer(asked):
        if not asked.body:
            return Response({"data": case.get("models", [])})
        for field, error in case.get("refuses", {}).items():
            if field in asked.body:
                return failure(400, error)
        return Response(case.get("body") or iter(case["events"]))

    server, opened = ask(answer, case.get("query", ""))
    with opened as tuned:
        if "fault" in case:
            with pytest.raises(RtlbenchError, match=case["fault"]):
                tuned.reply(request())
            return
        reply = tuned.reply(request())
    assert {name: getattr(reply, name) for name in case["reply"]} == case["reply"]
    assert tuned.profile.context == case.get("context")
    assert tuned.not_applied() == set(case.get("not_applied", []))
    assert server.posted[-1] | case.get("sends", {}) == server.posted[-1]
    assert server.requests[-1].path == "/v1/chat/completions" + case.get("query", "")


def test_a_long_prompt_is_stopped_only_once_the_server_has_read_one_as_long(ask):
    _, opened = ask(model(lambda asked: streamed(asked, "end\nmore")))
    with opened as tuned:
        replies = [tuned.reply(request(size)).text for size in (900, 5000, 4000, 6000)]
    assert replies == ["end\n", "end\nmore", "end\n", "end\nmore"]
