"""A Hub id or checkpoint folder, through a vLLM server that lives as long as the run."""

import argparse
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pytest_rtlbench.config.catalog import ModelEntry
from pytest_rtlbench.errors import FatalError
from pytest_rtlbench.models.base import Model, Request
from pytest_rtlbench.models.hub import Checkpoint
from pytest_rtlbench.models.profile import profile_of
from pytest_rtlbench.records import Reply

if TYPE_CHECKING:
    from pytest_rtlbench.models.server import ServerModel

_SERVED_NAME = "rtlbench"
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)


def vllm_command() -> str | None:
    return shutil.which("vllm", path=os.path.dirname(sys.executable)) or shutil.which("vllm")


class VllmModel(Model):
    """It starts vLLM, and then asks it as it would any other server."""

    def __init__(self, entry: ModelEntry, data: Path | None, arguments: tuple[str, ...]) -> None:
        self._checkpoint = checkpoint = Checkpoint(entry.id)
        checkpoint.require()
        self._arguments = arguments
        if limit := _own_context(arguments):
            entry = replace(entry, context=min(limit, entry.context or limit))
        self._entry = entry
        profile = profile_of(entry, checkpoint, data, chat_if_unknown=False)
        self.profile = profile._replace(concurrency=64)
        self._process: subprocess.Popen[bytes] | None = None
        self._log: Path | None = None
        self._server: ServerModel | None = None

    def weights_stamp(self) -> str | None:
        return self._checkpoint.stamp()

    def start(self) -> None:
        from pytest_rtlbench.models.server import ServerModel

        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [*self._command(port), *self._arguments]
        key = secrets.token_hex(16)
        self._checkpoint.announce_download()
        print(f"rtlbench: starting vLLM for {self._entry.id}", file=sys.stderr)
        with tempfile.NamedTemporaryFile(prefix="vllm-", suffix=".log", delete=False) as log:
            self._log = Path(log.name)
            self._process = subprocess.Popen(
                [
                    sys.executable,
                    "-I",
                    str(Path(__file__).with_name("tether.py")),
                    *command,
                ],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=os.environ | {"VLLM_API_KEY": key},
                start_new_session=True,
            )
            while not _healthy(port):
                if self._process.poll() is not None:
                    raise FatalError(
                        f"vLLM could not serve {self._entry.id}: {_root_cause(self._log)}\n"
                        f"Its full log is {self._log}. If memory is short, lower "
                        "--rtlbench-context, or give more GPUs with "
                        "--rtlbench-engine-args='--tensor-parallel-size 2'."
                    )
                time.sleep(0.5)
        mode = "chat" if self.profile.chat else "completion"
        served = replace(
            self._entry,
            id=_SERVED_NAME,
            endpoint=f"http://127.0.0.1:{port}/v1",
            mode=mode,
            tokenizer=None,
        )
        self._server = ServerModel(served, None, key)

    def _command(self, port: int) -> list[str]:
        if not (program := vllm_command()):
            raise FatalError("--rtlbench-engine=vllm: the vllm command is not installed")
        checkpoint = self._checkpoint
        command = [
            program,
            "serve",
            checkpoint.base.name,
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
        ]
        # The checkpoint's own sampling defaults would otherwise apply beside ours.
        command += ["--generation-config", "vllm"]
        if self.profile.context:
            command += ["--max-model-len", str(self.profile.context)]
        if not checkpoint.adapter:
            return [*command, "--served-model-name", _SERVED_NAME]
        rank = next(
            (r for r in _LORA_RANKS if r >= checkpoint.adapter.get("r", 0)), _LORA_RANKS[-1]
        )
        if template := checkpoint.file("chat_template.jinja"):
            command += ["--chat-template", str(template)]
        lora = ["--max-lora-rank", str(rank), "--lora-modules", f"{_SERVED_NAME}={checkpoint.name}"]
        return [*command, "--enable-lora", *lora]

    def reply(self, request: Request) -> Reply:
        assert self._server and self._process and self._log
        try:
            return self._server.reply(request)
        except FatalError:
            if self._process.poll() is None:
                raise
            raise FatalError(
                f"vLLM has ended: {_root_cause(self._log)}\nIts full log is {self._log}."
            ) from None

    def not_applied(self) -> set[str]:
        return self._server.not_applied() if self._server else set()

    def close(self) -> None:
        if self._server:
            self._server.close()
        # The log of a vLLM that ended by itself stays, since a message names it.
        if self._process and self._log and self._process.poll() is None:
            self._process.communicate()
            self._log.unlink()


def _own_context(arguments: tuple[str, ...]) -> int | None:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("--max-model-len", "--max_model_len", nargs="?")
    given = parser.parse_known_args(arguments)[0].max_model_len
    if given and not given.isdecimal():
        raise FatalError("--rtlbench-engine-args: give --max-model-len as a plain number")
    return int(given) if given else None


def _root_cause(log: Path) -> str:
    """vLLM's last lines only say that its engine failed. The reason is the first error above."""
    lines = log.read_text(errors="replace").strip().splitlines() or ["it said nothing"]
    lines = [line for line in lines if "WARNING" not in line] or lines
    errors = (re.search(r"(?:[\w.]*(?:Error|Exception)|\berror): .*", line) for line in lines)
    return next((error[0] for error in errors if error), lines[-1])


def _healthy(port: int) -> bool:
    from http.client import HTTPConnection, HTTPException

    connection = HTTPConnection("127.0.0.1", port, timeout=2)
    try:
        with suppress(OSError, HTTPException):
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        return False
    finally:
        connection.close()
