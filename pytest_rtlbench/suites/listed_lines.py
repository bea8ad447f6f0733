"""Next lines from a folder of Verilog files, as its targets.txt lists them: FILE LINE LEVEL."""

from collections.abc import Iterator

from pytest_rtlbench.errors import RtlbenchError
from pytest_rtlbench.problems import LineProblem
from pytest_rtlbench.suites.lines import LineSuite, Place, question
from pytest_rtlbench.support.files import read_text
from pytest_rtlbench.support.text import digest


class ListedLines(LineSuite):
    """A suite of the lines that a targets.txt lists, as the bundled starter_repo is."""

    def read(self) -> Iterator[LineProblem]:
        self._places: dict[str, Place] = {}
        self._files = {path.name: read_text(path) for path in sorted(self.path.glob("*.v"))}
        listing = self.path / "targets.txt"
        for target in filter(str.strip, read_text(listing).split("\n")):
            try:
                name, number, level = target.split()
                *above, line = self._files[name].split("\n", int(number))[:-1]
            except (ValueError, KeyError):
                raise RtlbenchError(f"{listing}: {target!r} is not FILE LINE LEVEL") from None
            others = [{"path": k, "snippet": v} for k, v in self._files.items() if k != name]
            task_id = f"{len(self._places):04d}"
            self._places[task_id] = place = Place(self.name, name, others, "\n".join(above))
            # One repository gives no spread between repositories, so each line stands for itself.
            yield LineProblem(
                task_id, question(place.cropped_code), target=line, level=f"ctx_{level}"
            )

    def identify(self) -> str:
        return digest(self._files, [(p.question, p.target) for p in self.problems.values()])

    def place(self, problem: LineProblem) -> Place:
        return self._places[problem.task_id]


SUITE = ListedLines
