"""A Hub id or checkpoint folder, run with transformers in the controller's own process."""

import threading
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import torch
import transformers

from pytest_rtlbench.config.catalog import ModelEntry
from pytest_rtlbench.errors import FatalError, RtlbenchError
from pytest_rtlbench.models.base import Model, Request
from pytest_rtlbench.models.decoding import Sampler, decode
from pytest_rtlbench.models.hub import Checkpoint
from pytest_rtlbench.models.profile import profile_of
from pytest_rtlbench.models.tokenizer import ROUND_TRIP, require_round_trip
from pytest_rtlbench.models.weights import load_weights
from pytest_rtlbench.records import Reply
from pytest_rtlbench.suites.base import Tokenizer

# Rows times padded length, for one batch.
_BATCH_TOKENS = {"cpu": 16_384, "cuda": 65_536}
_GATHER_SECONDS = 0.05


class _Job(NamedTuple):
    request: Request
    tokens: list[int]
    reply: Future[Reply]


class LocalModel(Model):
    def __init__(self, entry: ModelEntry, data: Path | None) -> None:
        self._checkpoint = checkpoint = Checkpoint(entry.id)
        checkpoint.require()
        if unknown := entry.extra_body.keys() - {"chat_template_kwargs"}:
            raise RtlbenchError(
                f"--rtlbench-extra-body: the transformers engine takes only chat_template_kwargs, "
                f"not {', '.join(sorted(unknown))}"
            )
        self._template_arguments = entry.extra_body.get("chat_template_kwargs") or {}
        self._tokenizer = _load_tokenizer(checkpoint)
        self._text = _Text(entry.id, self._tokenizer)
        self.profile = profile_of(entry, checkpoint, data, chat_if_unknown=False, loaded=self._text)
        if self.profile.chat and not self._tokenizer.chat_template:
            raise RtlbenchError(f"{entry.id} has no chat template: use --rtlbench-mode=completion")
        self._waiting: list[_Job] = []
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def weights_stamp(self) -> str | None:
        return self._checkpoint.stamp()

    def start(self) -> None:
        try:
            self._model = load_weights(self._checkpoint, len(self._tokenizer))
        except (OSError, ValueError, RuntimeError, ImportError) as error:
            raise FatalError(f"cannot load {self._checkpoint.name}: {error}") from None
        ends = self._model.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), self._tokenizer.eos_token_id]
        self._ends = [token for token in ends if token is not None]
        self._batch_tokens = _BATCH_TOKENS.get(self._model.device.type, _BATCH_TOKENS["cpu"])
        self._thread.start()

    def reply(self, request: Request) -> Reply:
        job = _Job(request, self._encode(request), Future())
        with self._changed:
            self._waiting.append(job)
            self._changed.notify()
        return job.reply.result()

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            self._changed.notify()
        if self._thread.is_alive():
            self._thread.join()

    def _encode(self, request: Request) -> list[int]:
        text = request.text
        if self.profile.chat:
            render = partial(self._tokenizer.apply_chat_template, **self._template_arguments)
            try:
                text = render(request.messages, tokenize=False, add_generation_prompt=True)
            except jinja2.TemplateError:
                # Some templates refuse a system message.
                alone = [{"role": "user", "content": request.text}]
                text = render(alone, tokenize=False, add_generation_prompt=True)
        return self._text.encode(text, special_tokens=not self.profile.chat)

    def _serve(self) -> None:
        while batch := self._next_batch():
            try:
                self._generate(batch)
            except Exception as error:
                unfinished = [job for job in batch if not job.reply.done()]
                if isinstance(error, torch.OutOfMemoryError) and len(batch) > 1:
                    self._batch_tokens //= 2
                    with self._changed:
                        self._waiting[:0] = unfinished
                    continue
                for job in unfinished:
                    job.reply.set_exception(FatalError(f"{self._checkpoint.name} failed: {error}"))

    def _next_batch(self) -> list[_Job]:
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._closed.is_set())
        if self._closed.wait(_GATHER_SECONDS):
            return []
        with self._changed:
            batch: list[_Job] = []
            longest = 0
            for job in self._waiting:
                longest = max(longest, len(job.tokens) + job.request.sampling.max_tokens)
                if batch and longest * (len(batch) + 1) > self._batch_tokens:
                    break
                batch.append(job)
            del self._waiting[: len(batch)]
            return batch

    def _generate(self, batch: list[_Job]) -> None:
        written: list[list[int]] = [[] for _ in batch]

        def goes_on(row: int, token: int) -> bool:
            job, tokens = batch[row], written[row]
            reason = self._ending(job.request, tokens, token)
            if reason:
                text = self._text.continuation(job.tokens, tokens)
                job.reply.set_result(Reply(text, True, reason, None, len(job.tokens), len(tokens)))
            return not reason and not self._closed.is_set()

        samplers = [Sampler(job.request, self._model.generation_config) for job in batch]
        with torch.no_grad():
            decode(self._model, [job.tokens for job in batch], samplers, goes_on)

    def _ending(self, request: Request, tokens: list[int], token: int) -> str | None:
        """Add `token` to a reply's `tokens`, and give the reason if the reply ends there."""
        if token in self._ends:
            return "stop"
        tokens.append(token)
        ends_line = "\n" in self._text.decode([token])
        if ends_line and request.is_whole and request.is_whole(self._text.decode(tokens)):
            return "stop"
        return "length" if len(tokens) >= request.sampling.max_tokens else None


class _Text(Tokenizer):
    """A transformers tokenizer, which only one thread at a time may use."""

    def __init__(self, name: str, tokenizer: Any) -> None:
        self.name, self._tokenizer = name, tokenizer
        self._lock = threading.Lock()

    def encode(self, text: str, *, special_tokens: bool = False) -> list[int]:
        with self._lock:
            encoded = self._tokenizer(text, add_special_tokens=special_tokens, verbose=False)
        return list(encoded["input_ids"])

    def decode(self, ids: list[int], *, special_tokens: bool = True) -> str:
        options = {"skip_special_tokens": not special_tokens, "clean_up_tokenization_spaces": False}
        with self._lock:
            return str(self._tokenizer.decode(ids, **options))

    def continuation(self, prompt: list[int], reply: list[int]) -> str:
        """Decoded by itself, a reply would lose its first space with some tokenizers."""
        before = self.decode(prompt[-1:], special_tokens=False)
        return self.decode(prompt[-1:] + reply, special_tokens=False)[len(before) :]


def _load_tokenizer(checkpoint: Checkpoint) -> Any:
    own = checkpoint.file("tokenizer_config.json") != checkpoint.base.file("tokenizer_config.json")
    name = checkpoint.name if own else checkpoint.base.name

    def load(kind: Any) -> tuple[Any, str]:
        try:
            tokenizer = kind.from_pretrained(name)
        except (OSError, ValueError) as error:
            raise RtlbenchError(f"cannot load the tokenizer of {name}: {error}") from None
        text = _Text(name, tokenizer)
        return tokenizer, text.decode(text.encode(ROUND_TRIP))

    tokenizer, returned = load(transformers.AutoTokenizer)
    if returned.lstrip(" ") != ROUND_TRIP and checkpoint.file("tokenizer.json"):
        # transformers 5 can rebuild DeepSeek-Coder's wrongly. This class rebuilds nothing.
        tokenizer, returned = load(transformers.PreTrainedTokenizerFast)
    if not returned:
        # transformers makes up an empty tokenizer for a folder that has none.
        raise RtlbenchError(f"{name} has no tokenizer files: save them with the checkpoint")
    require_round_trip(name, returned)
    return tokenizer
