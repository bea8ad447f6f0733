"""rtlbench serve, as OpenRLHF's client calls it."""

import http.client
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import requests
from harness import RIGHT, WRONG, finish

from pytest_rtlbench.rewards.server import MOST_BYTES, MOST_QUERIES


def test_it_gives_numbers_and_refuses_what_it_cannot_judge(project):
    server = project.start(
        sys.executable, "-m", "pytest_rtlbench.cli", "serve", "starter", "--port=0"
    )
    url = server.stdout.readline().split()[-1]
    assert url.startswith("http://127.0.0.1:")

    def post(replies, prompt="Write it.\n", label="majority3", **changes):
        body = {"query": [prompt + reply for reply in replies], "prompts": [prompt] * len(replies)}
        return requests.post(url, json=body | {"labels": [label] * len(replies)} | changes)

    assert post([RIGHT + "<|im_end|>", WRONG], label="starter/majority3").json() == {
        "rewards": [1, 0],
        "scores": [1, 0],
        "extra_logs": {"passed": [1, 0], "broken_problem": [0, 0]},
    }
    assert post(["No."], prompt=f"For example:\n```\n{RIGHT}```\n").json()["rewards"] == [0]
    assert post([RIGHT], prompt="Write it.<think>\n").json()["rewards"] == [0]
    odd = post([RIGHT] * 3, labels=["majority3", None, "majority3"], prompts=["Writeit.", "", "?"])
    assert odd.json()["extra_logs"] == {"passed": [1, 0, 0], "broken_problem": [0, 1, 1]}
    with ThreadPoolExecutor(40) as threads:
        answers = threads.map(post, [[RIGHT], [WRONG]] * 20)
        assert [answer.json()["rewards"] for answer in answers] == [[1], [0]] * 20

    for reason, refused in {
        "Did you mean 'majority3'": post([RIGHT], label="majority"),
        "must be its prompt and then the reply": post([RIGHT], prompts=["Another."]),
        "one label": post([RIGHT], labels=[]),
        "up to 1,024 queries": post([""] * (MOST_QUERIES + 1)),
        "expected JSON": requests.post(url, data=b"\xff"),
    }.items():
        assert refused.status_code == 400 and reason in refused.json()["error"]
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("POST", "/get_reward", headers={"Content-Length": str(MOST_BYTES + 1)})
    assert connection.getresponse().status == 413
    connection.close()

    server.terminate()
    assert finish(server).status == 0
    project.assert_nothing_is_left()
