"""Listening to a testbench from inside its image: what it says, where, and how far it comes.

Each of its calls that prints or ends the simulation is made to write a record between secret marks.
Nothing that a design prints, or makes the simulator print, can pass for one.
"""

import re
from collections import Counter
from typing import NamedTuple

from pytest_rtlbench.judging.icarus.image import LABEL, Image

_LINE = re.compile(
    r"^(?P<scope>S_\w+) \.scope.*"
    r"|^    \.scope (?P<entered>S_\w+);"
    r'|^    %vpi_call\S* (?P<file>\d+) (?P<line>\d+) "(?P<call>\S+)"'
    r"(?P<arguments>.*) (?P<pops>\{.*\});"
    r"|^    %jmp/0xz +(?P<target>T_[\d.]+),.*"
    r"|^(?P<label>T_\d+\.\d+) ?;"
    r"|^    %end;(?=\n(?:(?P<of_initial>    \.thread T_\d+;)|(?P<of_branch>    \.scope|t_)))",
    re.MULTILINE,
)
_ARGUMENT = re.compile(r'"[^"]*"|[&\w]*<(?:[^<>]|<[^<>]*>)*>|[^,\s]+')
_PRINTS = re.compile(r"\$(f?)(display|write|strobe|monitor)([bho]?)")
ENDS = ("$finish", "$stop", "$finish_and_return")
FAILS = ("$error", "$fatal")
_TIMES = ("$time", "$stime", "$realtime", "$simtime")
# The compiler numbers these, and a design's own blocks shift the numbers.
_NUMBERED = re.compile(r"(\$\w+?)\d+")


class Message(NamedTuple):
    """One call that the testbench made."""

    # The place in the testbench, which is the same beside any design.
    site: str
    call: str
    line: int
    # In femtoseconds.
    time: int
    # Its text with the time and the design's signals as zeros, those signals, and its real text.
    words: str
    signals: str
    text: str


class Transcript(NamedTuple):
    """One run of the testbench."""

    messages: list[Message]
    # The marks in the testbench's code that it came to.
    reached: set[str]


class Wiretap:
    """An image, changed so that its run can be read as a transcript."""

    def __init__(self, image: Image, secret: str, precision: int) -> None:
        """The image's design must have been silenced. `%t` prints in units of 10**`precision` s."""
        self._image, self._secret = image, secret
        self._scopes = {scope.label: scope for scope in image.scopes}
        self._scope = image.scopes[0]
        self._counts: Counter[str] = Counter()
        self._sites: list[tuple[str, str, int]] = []
        self._marks: list[str] = []
        self._targets: dict[str, str] = {}
        # The marks at the ends of initial blocks and of forks, and on both sides of each `if`.
        self.initial_ends: set[str] = set()
        self.branch_ends: set[str] = set()
        self.conditions: list[tuple[str, str]] = []
        inside = [
            scope for scope in image.scopes if not scope.in_testbench and scope.path[0] != "$"
        ]
        self._of_the_design = {
            label
            for scope in inside
            for label in re.findall(r"\n(v\w+) ", scope.text)
            + [signal.driver for signal in image.signals(scope).values()]
        }
        code, found, files = _LINE.sub(self._tapped, image.text).rpartition("\n:file_names")
        self.text = code + self._own_scope(precision) + found + files

    def transcript(self, printed: str) -> Transcript:
        messages, reached = [], set()
        for record in printed.split(f"<{self._secret}")[1:]:
            head, *parts = record.partition(f"{self._secret}>")[0].split(f"|{self._secret}|")
            parts = [part.replace(self._secret, "") for part in parts] or [""]
            if head == " marks":
                reached = {
                    mark for mark, bit in zip(self._marks, parts[0], strict=False) if bit == "1"
                }
                continue
            number, ticks = map(int, head.split()[:2])
            time = ticks * 10 ** (self._image.precision + 15)
            signals = parts[1] if len(parts) > 2 else ""
            messages.append(Message(*self._sites[number], time, parts[0], signals, parts[-1]))
        return Transcript(messages, reached)

    def _tapped(self, found: re.Match[str]) -> str:
        if label := found["scope"] or found["entered"]:
            self._scope = self._scopes.get(label, self._scope)
        elif found["call"]:
            return self._call(found) if self._image.is_testbench_file(found["file"]) else found[0]
        elif not self._scope.in_testbench:
            pass
        elif found["target"]:
            taken, otherwise = self._place("if"), self._place("else")
            self.conditions.append((taken, otherwise))
            self._targets[found["target"]] = otherwise
            return f"{found[0]}\n{self._mark(taken)}"
        elif found["label"] in self._targets:
            return f"{found[0]}\n{self._mark(self._targets[found['label']])}"
        elif found["of_initial"] or (found["of_branch"] and "task" not in self._scope.kind):
            place = self._place("end")
            (self.initial_ends if found["of_initial"] else self.branch_ends).add(place)
            return f"{self._mark(place)}\n{found[0]}"
        return found[0]

    def _place(self, kind: str) -> str:
        key = _NUMBERED.sub(r"\1", self._scope.path.replace(self._secret, "")) + f" {kind}"
        self._counts[key] += 1
        return f"{key} {self._counts[key]}"

    def _mark(self, place: str) -> str:
        self._marks.append(place)
        return f"    %pushi/vec4 1, 0, 1;\n    %store/vec4 vmark_{len(self._marks)}, 0, 1;"

    def _call(self, found: re.Match[str]) -> str:
        name, arguments = found["call"], _ARGUMENT.findall(found["arguments"])
        prints = _PRINTS.fullmatch(name)
        if not prints and name not in (*ENDS, *FAILS, "$warning", "$info"):
            return found[0]
        if (prints and prints[1]) or name in ("$fatal", "$finish", "$stop"):
            # The file, or how much the simulator is to say as it ends.
            arguments = arguments[1:] if arguments and arguments[0][0] != '"' else arguments
        signals = [each for each in arguments if self._is_signal(each)]
        parts = [arguments]
        if name != "$finish_and_return" and (signals or set(arguments) & set(_TIMES)):
            words = ["1'b0" if each in signals or each in _TIMES else each for each in arguments]
            parts = [words, signals, arguments]
        record = [f'"<{self._secret} {len(self._sites)} %0d"', "$simtime"]
        for part in parts:
            record += [f'"|{self._secret}|"', *part]
        record.append(f'"{self._secret}>"')
        self._sites.append((self._place("call"), name, int(found["line"])))
        is_later = prints and prints[2] in ("strobe", "monitor")
        task = f"${prints[2] if prints and is_later else 'write'}{prints[3] if prints else ''}"
        call = f'    %vpi_call/w {found["file"]} {found["line"]} "{task}", {", ".join(record)}'
        if prints and not prints[1]:
            return f"{call} {found['pops']};"
        # The testbench may read back a file that it wrote, and its other calls have effects.
        return f"{call} {{0 0 0}};\n{found[0]}"

    def _is_signal(self, argument: str) -> bool:
        """Whether it merely shows a signal of the design, in which right designs may differ."""
        labels = [] if argument[0] == '"' else LABEL.findall(argument)[:1]
        return any(
            self._image.driver_of_net.get(label, label) in self._of_the_design for label in labels
        )

    def _own_scope(self, precision: int) -> str:
        marks = [f"vmark_{number}" for number in range(1, len(self._marks) + 1)]
        record = [f'"<{self._secret} marks|{self._secret}|"', *marks, f'"{self._secret}>"']
        units = f"32'sb{precision % 2**32:032b}"
        lines = [
            'S_wiretap .scope module, "wiretap" "wiretap" 0 0;',
            " .timescale 0 0;",
            *(f'{mark} .var "{mark}", 0 0;' for mark in marks),
            "    .scope S_wiretap;",
            # By default %t prints in the finest precision of any module, which a design could set.
            f'T_start %vpi_call 0 0 "$timeformat", {units}, 32\'sb0, "", 32\'sb10100 {{0 0 0}};',
            "    %end;\n    .thread T_start, $init;",
            f'T_end %vpi_call 0 0 "$writeb", {", ".join(record)} {{0 0 0}};',
            "    %end;\n    .thread T_end, $final;",
        ]
        return "\n" + "\n".join(lines)
