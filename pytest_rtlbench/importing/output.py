"""Writing problem folders and their benchmarks.yaml, without undoing what a person has edited."""

import hashlib
import os
import re
import shutil
import textwrap
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
import yaml
from msgspec import Struct
from msgspec.structs import replace

from pytest_rtlbench.config.catalog import FILE_NAME, read_yaml
from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.importing.tags import DESCRIBED, SOLVED, with_tag
from pytest_rtlbench.suites.file_roles import SOURCES
from pytest_rtlbench.suites.undescribed import is_model_written
from pytest_rtlbench.support.files import read_text, reading, replacing, writing

MANIFEST = "rtlbench-import.json"
_DESCRIPTION, _SETTINGS = "description.md", "problem.yaml"
# A module's side of a split. It is empty until the module has one.
Side = Literal["train", "test", ""]


class _Entry(Struct, omit_defaults=True):
    """One problem as an import wrote it."""

    module: str
    task: str
    # The digest of each file.
    files: dict[str, str]
    side: Side = ""
    # A digest of the description that was tried blind, and whether each model solved it.
    asked: str = ""
    trials: dict[str, bool] = {}


class SuiteFolder:
    """The folder of a suite's problems. Its manifest tells an edited file from one of ours."""

    def __init__(self, out: Path, name: str) -> None:
        self.path, self._out, self._name = out / name, out, name
        self._manifest: dict[str, _Entry] = {}
        # The files and folders that a person has changed or removed, and that were left so.
        self.kept: list[str] = []
        if (manifest := self.path / MANIFEST).exists():
            try:
                self._manifest = msgspec.json.decode(read_text(manifest), type=dict[str, _Entry])
            except msgspec.DecodeError as error:
                raise RtlbenchError(f"{manifest} is damaged ({error}): restore it") from None
        elif self.path.exists() and (not self.path.is_dir() or any(self.path.iterdir())):
            raise RtlbenchError(f"{self.path} was not written by an import: choose another --name")
        if any(os.path.isabs(x) or ".." in Path(x).parts for x in self._written_paths()):
            raise RtlbenchError(f"{manifest} is damaged (a path leads out of it): restore it")
        self._config_with_entry(0)

    def _written_paths(self) -> list[str]:
        return [*self._manifest, *(name for each in self._manifest.values() for name in each.files)]

    def update(self, module: str, task: str, problems: dict[str, dict[str, bytes]]) -> None:
        """These take the place of the module's earlier problems of this task."""
        side = self.sides.get(module, "")
        for task_id, entry in list(self._manifest.items()):
            if (entry.module, entry.task) == (module, task) and task_id not in problems:
                self._remove(task_id)
        for task_id, files in problems.items():
            old = self._manifest.get(task_id)
            is_same = bool(old) and self._has_the_same_verilog(task_id, files)
            entry = replace(old, side=side) if old and is_same else _Entry(module, task, {}, side)
            files = self._with_a_models_work(task_id, files) if is_same else files
            digests = {name: _digest(content) for name, content in files.items()}
            self._write(task_id, replace(entry, files=digests), files)
        # After each module, so that a stopped import leaves nothing that would pass for an edit.
        self._save()

    def _has_the_same_verilog(self, task_id: str, files: dict[str, bytes]) -> bool:
        written = self._manifest[task_id].files
        return all(written.get(n) == _digest(c) for n, c in files.items() if n.endswith(SOURCES))

    def _with_a_models_work(self, task_id: str, files: dict[str, bytes]) -> dict[str, bytes]:
        """Its description and its tags last as long as the module stays the same."""
        path, tags = self.path / task_id / _DESCRIPTION, []
        text = read_text(path) if path.is_file() else ""
        if is_model_written(text):
            files, tags = files | {_DESCRIPTION: text.encode()}, [DESCRIBED]
        if any(self.trials_of(task_id).values()):
            tags.append(SOLVED)
        for tag in tags:
            files = files | {_SETTINGS: with_tag(files[_SETTINGS].decode(), tag, True).encode()}
        return files

    def describe(self, task_id: str, description: str) -> None:
        """Write a model's description."""
        self._tag(task_id, DESCRIBED, True)
        self._amend(task_id, _DESCRIPTION, description)

    def trials_of(self, task_id: str) -> dict[str, bool]:
        """By each model that has tried the problem as it is now, whether it solved it."""
        entry = self._manifest[task_id]
        return entry.trials if entry.asked == self._digest_now(task_id, _DESCRIPTION) else {}

    def note_a_trial(self, task_id: str, model: str, is_solved: bool) -> None:
        trials = self.trials_of(task_id) | {model: is_solved}
        asked = self._digest_now(task_id, _DESCRIPTION) or ""
        self._manifest[task_id] = replace(self._manifest[task_id], asked=asked, trials=trials)
        self._tag(task_id, SOLVED, any(trials.values()))

    def _tag(self, task_id: str, tag: str, is_wanted: bool) -> None:
        path = self.path / task_id / _SETTINGS
        text = read_text(path) if path.exists() else ""
        self._amend(task_id, _SETTINGS, with_tag(text, tag, is_wanted))

    def _amend(self, task_id: str, name: str, text: str) -> None:
        """Change a file, which counts as edited afterwards only if it did before."""
        if not self.is_edited(task_id, name):
            self._manifest[task_id].files[name] = _digest(text.encode())
        with writing(self.path / task_id / name) as stream:
            stream.write(text)
        self._save()

    def move(self, module: str, to: "SuiteFolder", side: Side) -> None:
        """Give a module's problems a side and a folder. Edits and removals go with them."""
        entries = {name: each for name, each in self._manifest.items() if each.module == module}
        if not entries or (to is self and all(each.side == side for each in entries.values())):
            return
        moving = [name for name in entries if to is not self and (self.path / name).exists()]
        for name in moving:
            if (to.path / name).exists():
                raise RtlbenchError(
                    f"{self.path / name} must move to {to.path}, which has a folder of that name. "
                    "Rename that one, and import again."
                )
        # Both manifests have the problems meanwhile, so the next import can finish a stopped move.
        to._manifest |= {name: replace(each, side=side) for name, each in entries.items()}
        to._save()
        for name in moving:
            try:
                (self.path / name).rename(to.path / name)
            except OSError as error:
                raise RtlbenchError(f"cannot move {self.path / name}: {error.strerror}") from None
        if to is not self:
            self._manifest = {k: v for k, v in self._manifest.items() if k not in entries}
            self._save()

    def remove_if_empty(self) -> None:
        if not self._manifest and list(self.path.glob("*")) == [self.path / MANIFEST]:
            shutil.rmtree(self.path)

    def _save(self) -> None:
        with replacing(self.path / MANIFEST) as partial:
            partial.write_bytes(
                msgspec.json.format(msgspec.json.encode(self._manifest, order="sorted"))
            )

    @property
    def modules(self) -> set[str]:
        """Those that it has problems of."""
        return set(self.problems.values())

    @property
    def problems(self) -> dict[str, str]:
        """The module of each imported problem that is still there."""
        return {name: e.module for name, e in self._manifest.items() if (self.path / name).exists()}

    @property
    def sides(self) -> dict[str, Side]:
        """The side of each module, even of one whose problems a person has removed."""
        return {entry.module: entry.side for entry in self._manifest.values()}

    def is_edited(self, task_id: str, name: str) -> bool:
        entry = self._manifest.get(task_id)
        return not entry or self._digest_now(task_id, name) != entry.files.get(name)

    def _write(self, task_id: str, new: _Entry, files: dict[str, bytes]) -> None:
        old, folder = self._manifest.get(task_id), self.path / task_id
        if bool(old) != folder.exists():
            self.kept.append(f"{task_id} ({'removed' if old else 'your own'})")
            return
        edited = [name for name in old.files if self.is_edited(task_id, name)] if old else []
        self.kept += [f"{task_id}/{name}" for name in edited]
        # A gap or a fault belongs to one version of the module, and so its files belong together.
        if edited and new.task != "write":
            return
        for name in files.keys() | (old.files.keys() if old else set()):
            if name in edited:
                assert old
                new.files[name] = old.files[name]
            elif name not in files:
                (folder / name).unlink()
            elif (folder / name).exists() and not (old and name in old.files):
                self.kept.append(f"{task_id}/{name}")
            elif self._digest_now(task_id, name) != new.files[name]:
                with replacing(folder / name) as partial:
                    partial.write_bytes(files[name])
        self._manifest[task_id] = new

    def _remove(self, task_id: str) -> None:
        entry, folder = self._manifest[task_id], self.path / task_id
        present = {
            path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
        }
        if present != entry.files.keys() or any(self.is_edited(task_id, name) for name in present):
            self.kept += [task_id] if present else []
            return
        shutil.rmtree(folder)
        del self._manifest[task_id]

    def _digest_now(self, task_id: str, name: str) -> str | None:
        path = self.path / task_id / name
        with reading(path):
            return _digest(path.read_bytes()) if path.is_file() else None

    def add_to_config(self, max_tokens: int) -> Path:
        if text := self._config_with_entry(max_tokens):
            with writing(self._out / FILE_NAME) as stream:
                stream.write(text)
        return self._out / FILE_NAME

    def _config_with_entry(self, max_tokens: int) -> str:
        """Empty if it has the suite already. The rest of the file stays as it was typed."""
        path, name = self._out / FILE_NAME, self._name
        text, before = (read_text(path), read_yaml(path)) if path.exists() else ("", {})
        suites = before.get("suites") or {}
        if isinstance(suites, dict) and isinstance(entry := suites.get(name), dict):
            if self._out / str(entry.get("path")) != self.path:
                raise RtlbenchError(f"{path} has another suite named {name}: choose another --name")
            return ""
        entry = {"kind": "folders", "path": name, "sampling": {"max_tokens": max_tokens}}
        lines = yaml.safe_dump({name: entry}, sort_keys=False)
        if "suites" not in before:
            text = f"{text.rstrip()}\nsuites:\n".lstrip("\n")
        heading = re.search(
            r"^suites:[ \t]*(?:#.*)?\n(?=(?:\s*#.*\n|\s*\n)*( *))", text + "\n", re.M
        )
        if heading:
            lines = textwrap.indent(lines, heading[1] or "  ")
            text = (text + "\n")[: heading.end()] + lines + text[heading.end() :]
            with suppress(yaml.YAMLError, TypeError):
                if yaml.safe_load(text) == before | {"suites": suites | {name: entry}}:
                    return text
        raise RtlbenchError(
            f"the suite cannot be added to {path}. Put this under its `suites`, and import again:\n"
            f"  {name}: {{kind: folders, path: {name}}}"
        )


def _digest(content: bytes) -> str:
    """Git may have changed the line ends, which is no edit."""
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:16]
