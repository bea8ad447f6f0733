"""A reward server in OpenRLHF's protocol. It answers with numbers, and never with a message."""

import json
import re
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

import msgspec

from pytest_rtlbench.errors import FatalError, RtlbenchError, explain
from pytest_rtlbench.rewards.reward import Reward, Rollout, is_missing
from pytest_rtlbench.rewards.scorer import Score
from pytest_rtlbench.support.machine import cores
from pytest_rtlbench.support.text import clip, plural, some

MOST_BYTES, MOST_QUERIES = 16 << 20, 1024
# OpenRLHF sends one request for each rollout, all at once, and gives up after five refusals.
MOST_REQUESTS, _MOST_BYTES_IN_ALL = 512, 256 << 20
_SILENT_SECONDS = 30
# OpenRLHF decodes the prompt again from its tokens, and may have cut its start.
_END_OF_A_PROMPT = 200


class _Batch(msgspec.Struct):
    """A request. Each query is a prompt with its reply, and each label names the problem."""

    query: list[str]
    labels: list[str | int | None]
    prompts: list[str | None] | None = None


class RewardServer(ThreadingHTTPServer):
    """An HTTP server of rewards. Requests wait their turn for the cores, up to the limits above."""

    request_queue_size = 2 * MOST_REQUESTS

    def __init__(self, host: str, port: int, rewards: dict[str, Reward]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)
        self._rewards, self._judging = rewards, ThreadPoolExecutor(cores())
        self._places = threading.Semaphore(MOST_REQUESTS)
        self._lock, self._bytes_held = threading.Lock(), 0

    def process_request(self, request: Any, client_address: Any) -> None:
        # Further connections wait in the kernel's queue, where they cost nothing.
        self._places.acquire()
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        super().shutdown_request(request)
        self._places.release()

    def hold(self, size: int) -> bool:
        """Count a body's bytes while it is in memory. A negative size gives them back."""
        with self._lock:
            if self._bytes_held + size > _MOST_BYTES_IN_ALL:
                return False
            self._bytes_held += size
            return True

    def answer(self, body: bytes) -> dict[str, Any]:
        try:
            batch = msgspec.convert(json.loads(body), _Batch)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            raise RtlbenchError(
                f"expected JSON with the lists `query`, `prompts` and `labels`: {error}"
            ) from None
        prompts = batch.prompts or [None] * len(batch.query)
        if not len(batch.query) == len(prompts) == len(batch.labels):
            raise RtlbenchError("each query needs one label and, if any has one, one prompt")
        if len(batch.query) > MOST_QUERIES:
            raise RtlbenchError(f"a request may have up to {MOST_QUERIES:,} queries")
        problems = [None if is_missing(label) else self._problem(label) for label in batch.labels]
        turns = list(map(_prompt_and_reply, batch.query, prompts))
        if turns and not any(turns):
            raise RtlbenchError("a query must be its prompt and then the reply, and none is")

        def scored(problem: tuple[Reward, str] | None, turn: tuple[str, str] | None) -> Score:
            if not problem or not turn:
                return Score(None, "error")
            reward, task_id = problem
            return reward._scores(reward._benchmark._suite, task_id, [Rollout(*turn)])[0]

        scores = list(self._judging.map(scored, problems, turns))
        passed = [float(score.verdict == "pass") for score in scores]
        broken = [float(score.reward is None) for score in scores]
        rewards = [score.reward or 0.0 for score in scores]
        logs = {"passed": passed, "broken_problem": broken}
        return {"rewards": rewards, "scores": passed, "extra_logs": logs}

    def _problem(self, label: object) -> tuple[Reward, str]:
        name, _, task_id = str(label).partition("/")
        if task_id and name in self._rewards:
            return self._rewards[name], self._rewards[name]._benchmark._task_id(task_id)
        if len(self._rewards) > 1:
            raise RtlbenchError(
                f"the label {clip(str(label), 80)!r} must be SUITE/TASK_ID, with one of the "
                f"{plural(len(self._rewards), 'suite')} {some(self._rewards)}"
            )
        (reward,) = self._rewards.values()
        return reward, reward._benchmark._task_id(label)

    def server_close(self) -> None:
        self._judging.shutdown(wait=False, cancel_futures=True)
        super().server_close()


def _prompt_and_reply(query: str, prompt: str | None) -> tuple[str, str] | None:
    """Code in the prompt, such as an example, must never be taken for the reply's."""
    if not prompt or query.startswith(prompt):
        return prompt or "", query.removeprefix(prompt or "")
    # Decoding may also have added or dropped spaces, as around special tokens.
    end = "".join(prompt[-_END_OF_A_PROMPT:].split())
    found = re.search(r"\s*+".join(map(re.escape, end)), query)
    return (prompt, query[found.end() :]) if found else None


class _Handler(BaseHTTPRequestHandler):
    """One connection, which carries one request."""

    server: RewardServer
    timeout = _SILENT_SECONDS

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 18:
            self._refuse(HTTPStatus.LENGTH_REQUIRED, "the request needs a Content-Length")
        elif int(length) > MOST_BYTES:
            reason = f"a request may have up to {MOST_BYTES >> 20} MiB"
            self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, reason)
        elif not self.server.hold(int(length)):
            self._refuse(HTTPStatus.SERVICE_UNAVAILABLE, "too many requests are waiting")
        else:
            try:
                self._answer(self.rfile.read(int(length)))
            finally:
                self.server.hold(-int(length))

    def _answer(self, body: bytes) -> None:
        if self.path.partition("?")[0].rstrip("/") != "/get_reward":
            self._refuse(HTTPStatus.NOT_FOUND, "post to /get_reward")
            return
        try:
            self._send(HTTPStatus.OK, self.server.answer(body))
        except FatalError as error:
            # Its text could quote a testbench, so only the server's own log has it.
            print(f"rtlbench: error: {explain(error)}", file=sys.stderr)
            self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, "the judge failed: see the server's log")
        except RtlbenchError as error:
            self._refuse(HTTPStatus.BAD_REQUEST, clip(str(error), 400))

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        # OpenRLHF shows only the status, so the reason is logged here too.
        print(f"rtlbench: refused a request: {reason!r}", file=sys.stderr)
        self._send(status, {"error": reason})

    def _send(self, status: HTTPStatus, content: dict[str, Any]) -> None:
        body = json.dumps(content).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each of a training run's requests would bury the ones that matter."""
