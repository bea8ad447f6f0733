"""The shared folder's replies, each with the verdict that it should get."""

import re
import sys

import pytest
from harness import read_rows


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["cases", "cases-open"])
def test_every_case_holds(with_data, shared, folder):
    ran = with_data.run(sys.executable, shared / "tools/check_cases.py", shared / folder)
    count = len(read_rows(shared / folder / "cases.jsonl"))
    assert count > 0 and ran.status == 0, ran.text
    assert re.search(rf"(?m)^{count} of {count} cases hold", ran.out), ran.text
