"""Checks beyond the official one. Scoring, gates and reports loop over these, and name none."""

from pytest_rtlbench.judging.checks.base import Check
from pytest_rtlbench.judging.checks.deep import DeepCheck
from pytest_rtlbench.judging.checks.formal import FormalCheck
from pytest_rtlbench.judging.checks.synthesis import SynthesisCheck

__all__ = ["CHECKS", "Check"]

_ALL: list[Check] = [DeepCheck(), FormalCheck(), SynthesisCheck()]
CHECKS = {check.name: check for check in _ALL}
