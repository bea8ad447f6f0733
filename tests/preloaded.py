"""What the fork server of forked.py does once, so that no run has to."""

import atexit
import gc
import sys
from contextlib import suppress
from importlib import import_module
from pkgutil import walk_packages

from _pytest.config import default_plugins

import pytest_rtlbench
from pytest_rtlbench.reports.html import page_templates
from pytest_rtlbench.scoring.stats import t_quantile

LIBRARIES = [
    *("arro3.compute", "arro3.io", "asyncio", "execnet", "mpmath", "numpy.random", "pdb"),
    *("pyslang", "rapidfuzz.fuzz", "requests", "tiktoken", "tokenizers", "tqdm", "unittest"),
    *(f"_pytest.{name}" for name in default_plugins),
    "forked",
]
# These are huge, or read the environment as they are imported. A run imports them for itself.
BARRED = ("huggingface_hub", "torch", "transformers")
# These are for other processes than the one that owns a run.
LEFT_OUT = ("__main__", "inside", "monitor")

sys.dont_write_bytecode = False
sys.modules.update(dict.fromkeys(BARRED))
for name in LIBRARIES:
    import_module(name)
for module in walk_packages(pytest_rtlbench.__path__, "pytest_rtlbench."):
    if not any(f".{part}" in module.name for part in LEFT_OUT):
        # It may need what is barred. Any other error shows in the run that needs the module.
        with suppress(Exception):
            import_module(module.name)
for name in BARRED:
    del sys.modules[name]

for name in page_templates().list_templates():
    page_templates().get_template(name)
# For the intervals of small suites. The function keeps its results.
for freedom in range(1, 14):
    t_quantile(0.975, freedom)
gc.freeze()
# slang would report frozen objects as leaks.
atexit.register(gc.unfreeze)
