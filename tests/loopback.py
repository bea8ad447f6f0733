"""An HTTP server on loopback, and a stand-in for a model server that can be made to fail."""

import json
import re
import socket
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPMessage
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from urllib.request import urlopen

from harness import RIGHT, wait_until


class Request(NamedTuple):
    path: str
    headers: HTTPMessage
    body: dict | None


class Response(NamedTuple):
    body: object = b""
    status: int = 200
    headers: tuple = ()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, self.headers, json.loads(sent) if sent else None)
        self.server.requests.append(request)
        if (response := self.server.answer(request)) is None:
            return
        if isinstance(response.body, Iterator):
            self.stream(response.body)
            return
        is_json = not isinstance(response.body, bytes)
        body = json.dumps(response.body).encode() if is_json else response.body
        kind = "application/json" if is_json else "application/octet-stream"
        self.send_response(response.status)
        headers = {"Content-Length": len(body), "Content-Type": kind} | dict(response.headers)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def stream(self, events):
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            line = event if isinstance(event, str) else f"data: {json.dumps(event)}"
            self.wfile.write(f"{line}\n\n".encode())

    do_POST = do_HEAD = do_GET

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    """`answer` takes a Request and gives a Response, or None to drop the connection."""

    request_queue_size = 256

    def __init__(self, answer, port=0):
        super().__init__(("127.0.0.1", port), _Handler)
        self.answer, self.requests = answer, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    @property
    def api(self):
        return f"{self.url}/v1"

    @property
    def endpoint(self):
        return f"--rtlbench-endpoint={self.api}"

    @property
    def posted(self):
        return [request.body for request in self.requests if request.body]

    def handle_error(self, *_):
        """A killed client is a part of some tests."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def wait_for_health(port):
    def is_up():
        with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health", timeout=2):
            return True

    wait_until(is_up)


def completion(request, text=RIGHT, finish_reason="stop", prompt_tokens=None, **message):
    chat = "messages" in request.body
    choice = {"message": {"content": text, **message}} if chat else {"text": text}
    usage = {
        "prompt_tokens": prompt_tokens or len(json.dumps(request.body)),
        "completion_tokens": 7,
    }
    return Response({"choices": [choice | {"finish_reason": finish_reason}], "usage": usage})


def streamed(request, text, finish_reason="length", prompt_tokens=None):
    """`text` as a stream of a word at a time, with the usage at its end."""
    chat = "messages" in request.body
    words = re.findall(r"\w+|\W", text)
    events = [{"choices": [{"delta": {"content": w}} if chat else {"text": w}]} for w in words]
    usage = {"prompt_tokens": prompt_tokens or 10**6, "completion_tokens": len(words)}
    events += [{"choices": [{"finish_reason": finish_reason}]}, {"choices": [], "usage": usage}]
    return Response(iter([*events, "data: [DONE]"]))


def model(reply=completion, **listed):
    """What an OpenAI-compatible server with one model, `tuned`, answers."""
    return lambda request: (
        reply(request) if request.body else Response({"data": [{"id": "tuned", **listed}]})
    )


def failure(status, message="no"):
    return Response({"error": {"message": message}}, status, (("retry-after-ms", 1),))
