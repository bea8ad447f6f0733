"""A callback for transformers' Trainer. Only this module of the public API needs transformers."""

import inspect
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import Trainer, TrainerCallback
from transformers.integrations import is_deepspeed_zero3_enabled

from pytest_rtlbench.api import Benchmark, evaluate
from pytest_rtlbench.errors import RtlbenchError

__all__ = ["RtlbenchCallback"]


class RtlbenchCallback(TrainerCallback):  # type: ignore[misc]
    """A callback that scores the model every `every` steps, and whenever the Trainer evaluates.

    Scores are logged through the Trainer under names such as `eval_starter_pass_at_1`, which also
    work as `metric_for_best_model`. With `out`, each step gets a run folder in it. The other
    keywords are those of `evaluate`.
    """

    def __init__(
        self,
        suites: str | Benchmark | Sequence[str | Benchmark],
        every: int | None = None,
        *,
        tokenizer: Any = None,
        out: str | os.PathLike[str] | None = None,
        **options: Any,
    ) -> None:
        if every is not None and every < 1:
            raise RtlbenchError(f"every={every}: expected a number of steps from 1")
        self._suites, self._every, self._tokenizer = suites, every, tokenizer
        # Scores of different steps must be alike, and no gate may end the training.
        defaults: dict[str, Any] = {"samples": 1} if options.get("baseline") else {}
        if "fail_inconclusive" not in options:
            defaults["allow_inconclusive"] = True
        self._out, self._options = out, defaults | options
        self._scored_step: int | None = None
        self._scores: dict[str, float] = {}

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        trainer = _calling_trainer()
        _require_a_whole_model(trainer)
        # A callback such as early stopping must find our scores, whenever we were added.
        handler = trainer.callback_handler
        handler.callbacks = sorted(handler.callbacks, key=lambda callback: callback is not self)

    def on_step_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if self._every and state.global_step % self._every == 0:
            self._score(state, control)

    def on_evaluate(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        # The Trainer chooses its best model from this very dictionary.
        kwargs["metrics"].update(self._score(state, control))

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        # The Trainer may have loaded its best model, for which the last scores do not hold.
        self._scored_step = None

    def _score(self, state: Any, control: Any) -> dict[str, float]:
        if self._scored_step == state.global_step:
            return self._scores
        trainer = _calling_trainer()
        _require_a_whole_model(trainer)
        shared: list[Any] = [None]
        try:
            if state.is_world_process_zero:
                shared = [self._evaluate(trainer, state.global_step)]
        finally:
            # The other processes wait for this, also where the first one has failed.
            if torch.distributed.is_available() and torch.distributed.is_initialized():
                torch.distributed.broadcast_object_list(shared)
        if shared[0] is None:
            raise RtlbenchError("scoring failed in the first process, whose output has the reason")
        self._scored_step, self._scores = state.global_step, dict(shared[0])
        # Logging clears this flag, and the Trainer has yet to log this step's loss.
        should_log = control.should_log
        trainer.log(dict(self._scores))
        control.should_log = should_log
        return self._scores

    def _evaluate(self, trainer: Any, step: int) -> dict[str, float]:
        out = Path(self._out, f"step-{step}") if self._out else None
        while out and out.exists():
            # Training that is resumed from a checkpoint comes to the same step again.
            out = out.with_name(f"{out.name}-again")
        tokenizer = self._tokenizer or trainer.processing_class
        summary = evaluate(
            trainer.model, self._suites, tokenizer=tokenizer, out=out, step=step, **self._options
        )
        # MLflow takes no @ in a name.
        return {
            f"eval_{name}_{metric.replace('@', '_at_')}": value
            for name, suite in summary["suites"].items()
            for metric, value in suite["metrics"].items()
        }


def _require_a_whole_model(trainer: Any) -> None:
    if trainer.is_fsdp_enabled or is_deepspeed_zero3_enabled():
        raise RtlbenchError(
            "RtlbenchCallback cannot score a model that FSDP or ZeRO-3 has split between "
            "processes. Score its saved checkpoints with pytest --rtlbench-model=CHECKPOINT."
        )


def _calling_trainer() -> Any:
    """The Trainer gives a callback everything but itself, and only it can log to all its
    targets."""
    frame = inspect.currentframe()
    while frame and not isinstance(frame.f_locals.get("self"), Trainer):
        frame = frame.f_back
    if not frame:
        raise RtlbenchError("RtlbenchCallback must be called by a transformers Trainer")
    return frame.f_locals["self"]
