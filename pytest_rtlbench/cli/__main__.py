"""`python -m pytest_rtlbench.cli`, for where the `rtlbench` command is not on PATH."""

import sys

from pytest_rtlbench.cli import main

sys.exit(main())
