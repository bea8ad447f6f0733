"""Verilog benchmarks for language models. These names are the whole public Python API.

PYTEST_DONT_REWRITE
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pytest_rtlbench.api import (
        Benchmark,
        Result,
        Reward,
        RtlbenchError,
        evaluate,
        load_suite,
        pass_at_k,
        score_lines,
    )

__all__ = [
    "Benchmark",
    "Result",
    "Reward",
    "RtlbenchError",
    "evaluate",
    "load_suite",
    "pass_at_k",
    "score_lines",
]


def __getattr__(name: str) -> object:
    # Lazy, since every pytest run on the machine imports this package.
    if name in __all__:
        from pytest_rtlbench import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
