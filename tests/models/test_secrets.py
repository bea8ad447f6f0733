"""Keys go only to the host that they are for, and no secret goes into a file or a message."""

import json

import pytest
from harness import MAJORITY, ONLY_MAJORITY
from loopback import failure, model

from pytest_rtlbench.config.catalog import ModelEntry
from pytest_rtlbench.config.settings import parse_settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.models.keys import credentials_for
from pytest_rtlbench.support.secrets import hidden

pytestmark = pytest.mark.usefixtures("usual_cache")

BODY = {"auth": {"tokens": ["hunter2-body"]}, "top_a": 0.5}
EXTRA_BODY = f"--rtlbench-extra-body={json.dumps(BODY)}"


@pytest.mark.parametrize(
    ("endpoint", "base_url", "is_sent"),
    [
        ("https://api.openai.com/v1", "", True),
        ("https://API.openai.com:443/v1", "https://proxy.example/v1", True),
        ("https://proxy.example/other/v1", "https://proxy.example/v1", True),
        ("http://api.openai.com/v1", "", False),
        ("https://api.openai.com.example/v1", "", False),
        ("https://api.openai.com@other.example/v1", "", False),
        ("http://localhost:8001/v1", "http://localhost:8000/v1", False),
        ("http://localhost:port/v1", "http://localhost:port/v1", False),
    ],
)
def test_who_gets_openais_key(monkeypatch, endpoint, base_url, is_sent):
    monkeypatch.delenv("RTLBENCH_API_KEY", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-1")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_BASE_URL", base_url)
    found = credentials_for(ModelEntry("m", endpoint=endpoint))
    assert found.key == ("sk-1" if is_sent else "")
    assert ("OpenAI-Organization" in found.headers) == is_sent
    named = ModelEntry("m", endpoint=endpoint, api_key_env="OPENAI_API_KEY")
    assert credentials_for(named).key == "sk-1"


def test_a_401_names_the_variable_that_this_server_gets(project, serve):
    project.env["OPENAI_API_KEY"] = "sk-hunter2"
    server = serve(model(lambda request: failure(401)))
    ran = project.pytest("tuned", server.endpoint, *ONLY_MAJORITY)
    assert ran.refused("Check the API key in RTLBENCH_API_KEY. OPENAI_API_KEY goes only to")
    assert {request.headers["Authorization"] for request in server.requests} == {"Bearer none"}


def test_the_extra_body_is_sent_and_compared_but_never_stored(project, serve):
    server = serve(model())
    options = [server.endpoint, *ONLY_MAJORITY]
    ran = project.pytest(
        "tuned", *options, EXTRA_BODY, "--rtlbench-out=run", "--junitxml=run/junit.xml"
    )
    assert ran.status == 0 and (project / "run/junit.xml").exists(), ran.text
    assert server.posted[0]["auth"] == BODY["auth"]
    assert not any("hunter2" in path.read_text() for path in (project / "run").iterdir())
    other = EXTRA_BODY.replace("hunter2", "hunter3")
    ran = project.pytest("tuned", *options, other, "--rtlbench-baseline=run")
    assert ran.refused("differs in sampling.extra_body.auth.tokens") and "hunter" not in ran.text


def test_a_secret_in_an_old_folder_still_matches_and_goes_no_further(project, serve):
    options = {"endpoint": serve(model()).api, "extra_body": json.dumps(BODY), "out": "run"}
    summary = project.evaluate("tuned", **MAJORITY, **options)
    summary["suites"]["starter"]["setup"]["sampling"]["extra_body"] = BODY
    summary["identity"]["engine_args"] = "--hf-token hunter2"
    project.write("old/summary.json", json.dumps(summary))
    project.write("old/samples.jsonl", project.samples())
    compared = json.loads(project.rtlbench("compare", "run", "old", "--json").out)
    assert compared["comparison"] and "hunter2" not in json.dumps(compared)


def test_no_message_quotes_the_extra_body(project, serve):
    server = serve(model(lambda request: failure(400, f"bad input: {request.body['auth']}")))
    ran = project.pytest("tuned", server.endpoint, *ONLY_MAJORITY, EXTRA_BODY)
    assert ran.refused("bad input", "[hidden]") and "hunter2" not in ran.text
    with pytest.raises(RtlbenchError, match="extra-body: expected JSON") as refusal:
        parse_settings({"extra_body": "{token: hunter2}"})
    assert "hunter2" not in str(refusal.value)


def test_the_digest_that_run_folders_store():
    assert hidden({"effort": "low", "n": [1, True]}) == {
        "effort": "hidden:abc00399d8d1",
        "n": [1, True],
    }
