"""Scores from the benchmarks' papers, shown beside a run's own."""

from typing import NamedTuple


class PublishedScores(NamedTuple):
    """A paper's table: for each model, its scores in the order of `metrics`."""

    source: str
    metrics: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]


_VERILOGEVAL = "Liu et al. 2023, arXiv:2309.07544"
_PASS = ("pass@1", "pass@5", "pass@10")

PUBLISHED = {
    "rtl_repo": PublishedScores(
        "Allam and Shalan 2024, arXiv:2405.17378",
        ("em", "es"),
        {
            "GPT-4 (200 samples)": (48.5, 71.87),
            "GPT-3.5": (33.8, 61.4),
            "RTLCoder-DeepSeek": (16.2, 48.1),
            "StarCoder2": (17.0, 48.0),
            "VeriGen": (9.5, 43.9),
            "RTLCoder-Mistral": (8.3, 37.9),
        },
    ),
    "verilogeval_human": PublishedScores(
        _VERILOGEVAL, _PASS, {"GPT-4": (43.5, 55.8, 58.9), "GPT-3.5": (26.7, 45.8, 51.7)}
    ),
    "verilogeval_machine": PublishedScores(
        _VERILOGEVAL, _PASS, {"GPT-4": (60.0, 70.6, 73.5), "GPT-3.5": (46.7, 69.1, 74.1)}
    ),
}
