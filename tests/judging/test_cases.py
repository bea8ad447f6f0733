"""The shared folder's replies, each with the verdict that it should get."""

import re
import sys

import pytest


@pytest.mark.slow
def test_every_case_holds(with_data, shared):
    ran = with_data.run(sys.executable, shared / "tools/check_cases.py")
    assert ran.status == 0 and re.search(r"(?m)^(\d+) of \1 cases hold", ran.out), ran.text
