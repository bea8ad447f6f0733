"""The arguments of rtlbench import."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

MODEL_OPTIONS = ("model", "endpoint", "mode", "context", "max-tokens", "concurrency", "extra-body")


def add_import_arguments(command: ArgumentParser) -> None:
    add = command.add_argument
    add(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="a folder, a file, a git URL, or a .f, .core or Bender.yml file",
    )
    add(
        "--out",
        "-o",
        dest="output",
        type=Path,
        required=True,
        metavar="DIR",
        help="where benchmarks.yaml and the problems go",
    )
    add(
        "--task",
        choices=("write", "complete", "repair"),
        default="write",
        help="what the model must do with a module (default: write)",
    )
    add("--name", default="imported", metavar="SUITE", help="default: imported")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    add(
        "--module", metavar="GLOB", help="only the modules with such a name. Repeatable", **repeated
    )
    add("--define", metavar="NAME[=VALUE]", help="a macro for every file. Repeatable", **repeated)
    add("--include", type=Path, metavar="DIR", help="for `include. Repeatable", **repeated)
    add("--seed", type=int, default=0, metavar="N", help="chooses gaps and faults (default: 0)")
    add(
        "--encoding", metavar="NAME", help="of the files that are not UTF-8, such as gbk or latin-1"
    )
    add(
        "--split",
        type=float,
        metavar="SHARE",
        help="put about this share, such as 0.8, into the suite NAME_train",
    )
