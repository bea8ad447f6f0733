"""rtlbench import --model: the model's part of an import, and what is said of it."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from tqdm import tqdm

from pytest_rtlbench.cli.import_arguments import MODEL_OPTIONS
from pytest_rtlbench.config.catalog import FILE_NAME, Config, load_config
from pytest_rtlbench.config.settings import parse_settings
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.output import SuiteFolder
from pytest_rtlbench.judging.judge import Judge, JudgeSettings
from pytest_rtlbench.models import model_entry, open_model
from pytest_rtlbench.runs.blind_trial import BlindTrial, Trial
from pytest_rtlbench.suites import open_suite
from pytest_rtlbench.support.text import clip, plural


class ImportModel:
    """The model that the command names. Its name is checked before the long part of an import."""

    def __init__(self, arguments: Namespace) -> None:
        given = {
            key: getattr(arguments, key) for key in (x.replace("-", "_") for x in MODEL_OPTIONS)
        }
        self._settings, self._out = parse_settings(given, prefix="--"), arguments.output
        if self._settings.is_saved_output:
            raise RtlbenchError("--model needs a model that can be asked, and not saved output")
        self._entry = model_entry(self._settings, self._config())

    def _config(self) -> Config:
        path: Path = self._out / FILE_NAME
        return load_config(path, self._out) if path.exists() else load_config(None, Path.cwd())

    def work_on(self, folders: list[SuiteFolder]) -> Iterator[str]:
        """Describe and try the problems, and yield the report's lines."""
        config, trials = self._config(), list[Trial]()
        model = open_model(self._entry, self._settings, config)
        with closing(model), closing(Judge(JudgeSettings())) as judge:
            model.start(lambda: None)
            for folder in folders:
                suite = open_suite(folder.path.name, config, None)
                work = BlindTrial(model, self._entry, self._settings, suite, folder, judge)
                pace, count = 0.1 if sys.stderr.isatty() else 30, len(folder.problems)
                trials += tqdm(work.trials(), "model", count, unit="problem", mininterval=pace)
        if unfinished := sorted(each for each in trials if each.fault):
            yield "\nNot tried, until you import again:"
            yield from (f"  {each.task_id}: {clip(each.fault, 300)}" for each in unfinished)
        solved, tried = sum(each.is_solved for each in trials), len(trials) - len(unfinished)
        yield (
            f"\n{self._entry.id} solved {solved:,} of {plural(tried, 'problem')} blind. Only those "
            "are known to be fair: run them with `-m solved`."
        )
