"""Scores from the benchmarks' papers, shown beside a run's own."""

from typing import NamedTuple

from pytest_rtlbench.scoring.summary import SuiteSummary
from pytest_rtlbench.simulators.installed import UPSTREAM_VERSION
from pytest_rtlbench.suites.designs import DesignSuite
from pytest_rtlbench.suites.lines import LineSuite


class PublishedScores(NamedTuple):
    """A paper's table: for each model, its scores in the order of `metrics`."""

    source: str
    metrics: tuple[str, ...]
    rows: dict[str, tuple[float, ...]]
    # The rows that are not of the whole set.
    on_a_subset: tuple[str, ...] = ()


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
        ("GPT-4 (200 samples)",),
    ),
    "verilogeval_human": PublishedScores(
        _VERILOGEVAL, _PASS, {"GPT-4": (43.5, 55.8, 58.9), "GPT-3.5": (26.7, 45.8, 51.7)}
    ),
    "verilogeval_machine": PublishedScores(
        _VERILOGEVAL, _PASS, {"GPT-4": (60.0, 70.6, 73.5), "GPT-3.5": (46.7, 69.1, 74.1)}
    ),
}


def is_like_the_papers(suite: SuiteSummary) -> bool:
    """Whether a score is of the whole official set, from single replies, by upstream's rules."""
    setup = suite.setup
    is_whole = suite.official and suite.problems == suite.total and not suite.stopped_early
    temperature = (setup.sampling or {}).get("temperature")
    default = (LineSuite if suite.has_lines else DesignSuite).sampling.temperature
    is_sampled_otherwise = temperature not in (None, default)
    departures = setup.errata, setup.translate, setup.turns, setup.agent, is_sampled_otherwise
    has_their_simulator = not setup.simulator or f" {UPSTREAM_VERSION}." in setup.simulator
    return is_whole and has_their_simulator and not any(departures)
