"""Compiling the report's templates takes as long as all the rest of a small run."""

from functools import partial
from tempfile import TemporaryDirectory
from unittest.mock import patch

import jinja2

_FOLDER = TemporaryDirectory(prefix="rtlbench-templates-")


def compiled_once():
    """A patch under which Jinja keeps what it compiles, for this process and its forks."""
    cache = jinja2.FileSystemBytecodeCache(_FOLDER.name)
    return patch("jinja2.Environment", partial(jinja2.Environment, bytecode_cache=cache))
