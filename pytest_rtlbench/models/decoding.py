"""Generating a batch of replies with a transformers model, token by token."""

import inspect
from collections.abc import Callable
from typing import Any

import torch
import transformers

from pytest_rtlbench.models.base import Request


def decode(
    model: Any,
    prompts: list[list[int]],
    samplers: list["Sampler"],
    goes_on: Callable[[int, int], bool],
) -> None:
    """Draw tokens for every prompt. `goes_on(row, token)` takes each, and says if more are wanted.

    transformers' own `generate` reads a prompt again for each of its samples, and keeps finished
    rows in the batch. Here equal prompts are read once, and a finished row leaves.
    """
    distinct = list(dict.fromkeys(map(tuple, prompts)))
    width = max(map(len, distinct))
    tokens = torch.tensor([(0,) * (width - len(p)) + p for p in distinct], device=model.device)
    mask = torch.tensor([[0] * (width - len(p)) + [1] * len(p) for p in distinct]).to(tokens)
    logits, cache = _forward(model, tokens, mask, None)
    # For each row that is still going, its place in the tensors.
    places = {row: distinct.index(tuple(prompt)) for row, prompt in enumerate(prompts)}
    while True:
        drawn = {row: samplers[row].draw(logits[place]) for row, place in places.items()}
        going = [row for row, token in drawn.items() if goes_on(row, token)]
        if not going:
            return
        kept = [places[row] for row in going]
        if kept != list(range(len(tokens))):
            index = torch.tensor(kept, device=model.device)
            tokens, mask = tokens[index], mask[index]
            if cache is not None:
                cache.reorder_cache(index)
        places = {row: place for place, row in enumerate(going)}
        new = torch.tensor([[drawn[row]] for row in going], device=model.device)
        tokens, mask = torch.cat([tokens, new], 1), torch.cat([mask, torch.ones_like(new)], 1)
        logits, cache = _forward(model, tokens, mask, cache)


def _forward(model: Any, tokens: Any, mask: Any, cache: Any) -> tuple[Any, Any]:
    """The logits of each row's next token, and the cache, if the model keeps one."""
    # A LoRA wrapper passes every keyword on, so it is the model inside that must know them.
    inside = model.get_base_model() if hasattr(model, "get_base_model") else model
    takes = inspect.signature(type(getattr(inside, "_orig_mod", inside)).forward).parameters
    # transformers has renamed this. With neither name, each step reads the whole text again.
    cache_name = next((name for name in ("cache", "past_key_values") if name in takes), "")
    unread = slice(None) if cache is None else slice(-1, None)
    optional = {
        "position_ids": (mask.cumsum(1) - 1).clamp_min(0)[:, unread],
        cache_name: cache,
        "logits_to_keep": 1,
    }
    output = model(
        input_ids=tokens[:, unread],
        attention_mask=mask,
        use_cache=True,
        **{name: value for name, value in optional.items() if name in takes},
    )
    return output.logits[:, -1].float(), output.get(cache_name)


class Sampler:
    """A sampler of one reply's tokens, with its own generator so that its batch is of no effect."""

    def __init__(self, request: Request, defaults: Any) -> None:
        """`defaults` is the checkpoint's generation config, for what the request leaves open."""
        temperature, top_p, top_k, _ = request.sampling
        if temperature is None:
            temperature = (defaults.temperature or 1) if defaults.do_sample else 0
        top_p = defaults.top_p if top_p is None else top_p
        top_k = defaults.top_k if top_k is None else top_k
        self._generator = torch.Generator().manual_seed(request.seed)
        self._warpers: list[Any] = []
        if temperature:
            self._warpers.append(transformers.TemperatureLogitsWarper(float(temperature)))
            if top_k:
                self._warpers.append(transformers.TopKLogitsWarper(top_k))
            if top_p and top_p != 1:
                self._warpers.append(transformers.TopPLogitsWarper(top_p))

    def draw(self, logits: Any) -> int:
        if not self._warpers:
            return int(logits.argmax())
        scores = logits[None]
        for warp in self._warpers:
            scores = warp(None, scores)
        # The largest score plus Gumbel noise is a draw from the scores' distribution.
        uniform = torch.rand(len(logits), generator=self._generator).to(logits.device)
        return int((scores[0] - (-uniform.clamp_min(1e-20).log()).log()).argmax())
