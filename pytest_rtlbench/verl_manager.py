"""A reward manager for verl that keeps a rollout's special tokens. Only verl imports this."""

from typing import Any

from verl.experimental.reward_loop.reward_manager.naive import NaiveRewardManager

__all__ = ["RewardManager"]


class RewardManager(NaiveRewardManager):  # type: ignore[misc]
    """verl's default manager, but for its decoding.

    Mistral, DeepSeek and GLM mark their turns with special tokens alone, which verl strips.
    """

    def __init__(self, config: Any, tokenizer: Any, *others: Any, **keywords: Any) -> None:
        super().__init__(config, tokenizer, *others, **keywords)
        self.tokenizer = _WholeDecoder(tokenizer)


class _WholeDecoder:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    def decode(self, ids: Any, **ignored: object) -> str:
        return str(self._tokenizer.decode(ids, skip_special_tokens=False))
