"""Checks beyond the official one. Scoring, gates and reports loop over these, and name none."""

from pytest_rtlbench.judging.checks.base import Check
from pytest_rtlbench.judging.checks.deep import DeepCheck

__all__ = ["CHECKS", "Check"]

_ALL: list[Check] = [DeepCheck()]
CHECKS = {check.name: check for check in _ALL}
