"""Adding code to a testbench's image, so that its run can be read as a transcript.

Each of its calls that prints or ends the simulation is made to write a record between secret marks.
Nothing that a design prints, or makes the simulator print, can pass for one.
"""

import re
import secrets
import zlib
from collections import Counter

from pytest_rtlbench.simulators.base import Program
from pytest_rtlbench.simulators.icarus.vvp.decisions import UNMARKED, Decisions
from pytest_rtlbench.simulators.icarus.vvp.image import ARGUMENT, LABEL, image_of
from pytest_rtlbench.simulators.transcript import (
    ENDS,
    FAILS,
    UNSEEN_SIDE,
    Marks,
    Message,
    Transcript,
)

_LINE = re.compile(
    r"^(?P<scope>S_\w+) \.scope.*"
    r"|^    \.scope (?P<entered>S_\w+);"
    r'|^    %vpi_call\S* (?P<file>\d+) (?P<line>\d+) "(?P<call>\S+)"'
    r"(?P<arguments>.*) (?P<pops>\{.*\});"
    r'|^    %vpi_func (?P<opened_in>\d+) \d+ "\$fopen" 32,(?P<opens>.*) \{.*\};'
    r"|^[ \t]+%jmp/0xz +(?P<target>T_[\d.]+), (?P<flag>\d+);.*"
    r"|^    %wait (?P<event>\w+);"
    r"|^(?P<label>T_\d+\.\d+) ?;.*"
    r"|^    %end;(?=\n(?:(?P<of_initial>    \.thread T_\d+;)|(?P<of_branch>    \.scope|t_)))",
    re.MULTILINE,
)
_PRINTS = re.compile(r"\$(f?)(display|write|strobe|monitor)([bho]?)")
_MODES = {"$readmemh": '"r"', "$readmemb": '"r"', "$writememh": '"w"', "$writememb": '"w"'}
_TIMES = ("$time", "$stime", "$realtime", "$simtime")
_PACE = """    %vpi_func 0 0 "$simtime" 64 {{0 0 0}};
    %muli {}, 0, 64;
    %load/vec4 vpace;
    %add;
    %store/vec4 vpace, 0, 64;"""
# Code that only fetches signals, and cuts or joins them.
_FETCHES = re.compile(r"    %(?:load/vec4 (?P<label>\w+);|(?:concat|part|pad|pushi).*)")
# The compiler numbers these, and a design's own blocks shift the numbers.
_NUMBERED = re.compile(r"(\$\w+?)\d+")


class Transcriber:
    """A changed `program`, and the reader of what that prints."""

    def __init__(self, program: Program, secret: str, precision: int) -> None:
        """The design must have been silenced. `%t` prints in units of 10**`precision` s."""
        self._image = image = image_of(program)
        self._secret = secret
        self._scopes = {scope.label: scope for scope in image.scopes}
        self._scope = image.scopes[0]
        # A design finds `secret` in its own path, and can make the simulator quote any text.
        mark = secrets.token_hex(8)
        self._start, self._next, self._end = (f"{word}{mark}" for word in "<|>")
        self._counts: Counter[str] = Counter()
        self._sites: list[tuple[str, str, int]] = []
        self._marks: list[str] = []
        self._targets: dict[str, str] = {}
        self._initial_ends, self._branch_ends = set[str](), set[str]()
        self._conditions: list[tuple[str, str]] = []
        # By their places in the image, the sites of calls and the two sides of decisions.
        self._site_at: dict[int, str] = {}
        self._sides_at: dict[int, tuple[str, str]] = {}
        inside = [
            scope for scope in image.scopes if not scope.in_testbench and scope.path[0] != "$"
        ]
        self._of_the_design = {
            label
            for scope in inside
            for label in re.findall(r"\n(v\w+) ", scope.text)
            + [signal.driver for signal in scope.signals.values()]
        }
        changed = image.with_text(_LINE.sub(self._changed, image.text))
        self.program = changed.with_scope("transcriber", self._own_code(precision))

    def marks(self) -> Marks:
        """Give the places in the testbench's code, and how they depend on each other."""
        text = self._image.text
        lines = {found.end(): number for number, found in enumerate(re.finditer("\n", text), 1)}
        sites = {lines[start]: site for start, site in self._site_at.items()}
        sides = {lines[start]: both for start, both in self._sides_at.items()}
        choices: dict[int, tuple[str, ...]] = {**sides, UNMARKED: (UNSEEN_SIDE,)}
        return Marks(
            self._initial_ends,
            self._branch_ends,
            self._conditions,
            {site for site, call, _ in self._sites if call == "$info"},
            {
                sites[call]: {side for each in counted for side in choices.get(each, ())}
                for call, counted in Decisions(text).counted().items()
                if call in sites and counted
            },
        )

    def transcript(self, printed: str) -> Transcript:
        messages, reached, pace, opened = [], set(), 0, []
        femtoseconds = 10 ** (self._image.precision + 15)
        for record in printed.split(self._start)[1:]:
            head, *parts = record.partition(self._end)[0].split(self._next)
            parts = [part.replace(self._secret, "") for part in parts] or [""]
            kind, number, *_ = *head.split(), "0"
            if kind == "marks":
                pairs = zip(self._marks, parts[0], strict=False)
                reached = {mark for mark, bit in pairs if bit == "1"}
                pace = int(number) * femtoseconds % 2**64
            elif kind == "opens":
                opened.append((parts[0], parts[-1]))
            else:
                signals = parts[1] if len(parts) > 2 else ""
                site, time = self._sites[int(kind)], int(number) * femtoseconds
                messages.append(Message(*site, time, parts[0], signals, parts[-1]))
        return Transcript(messages, reached, pace, tuple(opened))

    def _changed(self, found: re.Match[str]) -> str:
        if label := found["scope"] or found["entered"]:
            self._scope = self._scopes.get(label, self._scope)
        elif found["call"]:
            return self._call(found) if self._image.is_testbench_file(found["file"]) else found[0]
        elif found["opens"] and self._image.is_testbench_file(found["opened_in"]):
            # With no mode, a file is opened for writing.
            name, mode, *_ = *ARGUMENT.findall(found["opens"]), '"w"'
            return self._opening(name, mode) + found[0]
        elif not self._scope.in_testbench:
            pass
        elif found["event"]:
            weight = zlib.crc32(self._place("wait").encode())
            return f"{found[0]}\n{_PACE.format(weight)}"
        elif found["target"]:
            return self._decision(found)
        elif found["label"] in self._targets:
            return f"{found[0]}\n{self._mark(self._targets[found['label']])}"
        elif found["of_initial"] or (found["of_branch"] and "task" not in self._scope.kind):
            place = self._place("end")
            ends = self._initial_ends if found["of_initial"] else self._branch_ends
            ends.add(place)
            return f"{self._mark(place)}\n{found[0]}"
        return found[0]

    def _place(self, kind: str) -> str:
        key = _NUMBERED.sub(r"\1", self._scope.path.replace(self._secret, "")) + f" {kind}"
        self._counts[key] += 1
        return f"{key} {self._counts[key]}"

    def _mark(self, place: str) -> str:
        self._marks.append(place)
        return f"    %pushi/vec4 1, 0, 1;\n    %store/vec4 vmark_{len(self._marks)}, 0, 1;"

    def _decision(self, found: re.Match[str]) -> str:
        """An `if` with no `else` comes to its target either way, so its jump has a mark too."""
        taken, otherwise, refused = map(self._place, ("if", "else", "if not"))
        self._conditions.append((taken, otherwise))
        self._sides_at[found.start()] = taken, refused
        self._targets[found["target"]] = otherwise
        label = f"T_mark_{len(self._marks)}"
        before = f"    %jmp/1 {label}, {found['flag']};\n{self._mark(refused)}\n{label} ;"
        return f"{before}\n{found[0]}\n{self._mark(taken)}"

    def _opening(self, name: str, mode: str) -> str:
        record = f'"{self._start} opens{self._next}%0s{self._next}%0s{self._end}"'
        return f'    %vpi_call 0 0 "$write", {record}, {name}, {mode} {{0 0 0}};\n'

    def _call(self, found: re.Match[str]) -> str:
        name, arguments = found["call"], ARGUMENT.findall(found["arguments"])
        if name in _MODES and arguments:
            return self._opening(arguments[0], _MODES[name]) + found[0]
        prints = _PRINTS.fullmatch(name)
        if not prints and name not in (*ENDS, *FAILS, "$warning", "$info"):
            return found[0]
        if (prints and prints[1]) or name in ("$fatal", "$finish", "$stop"):
            # The file, or how much the simulator is to say as it ends.
            arguments = arguments[1:] if arguments and arguments[0][0] != '"' else arguments
        signals = [each for each in arguments if self._is_signal(each)]
        if self._computes_only_signals(found):
            signals += [each for each in arguments if each.startswith("S<") and "vec4" in each]
        parts = [arguments]
        if name != "$finish_and_return" and (signals or set(arguments) & set(_TIMES)):
            words = ["1'b0" if each in signals or each in _TIMES else each for each in arguments]
            parts = [words, signals, arguments]
        pieces = [[f'"{self._start} {len(self._sites)} %0d"', "$simtime"]]
        for part in parts:
            pieces += [[f'"{self._next}"'], part or ['""']]
        pieces.append([f'"{self._end}"'])
        self._sites.append((self._place("call"), name, int(found["line"])))
        self._site_at[found.start()] = self._sites[-1][0]
        # Each piece is a call of its own, so that a format with too few values takes none of ours.
        task = "write"
        if prints and prints[2] in ("strobe", "monitor"):
            task, pieces = prints[2], [[each for piece in pieces for each in piece]]
        task += prints[3] if prints else ""
        start = f'    %vpi_call/w {found["file"]} {found["line"]} "${task}"'
        calls = [f"{start}, {', '.join(piece)} " for piece in pieces]
        if prints and not prints[1]:
            return "{0 0 0};\n".join(calls) + f"{found['pops']};"
        # The testbench may read back a file that it wrote, and its other calls have effects.
        return "{0 0 0};\n".join([*calls, found[0]])

    def _computes_only_signals(self, call: re.Match[str]) -> bool:
        """Whether the values on the stack for this call are the design's signals, cut or joined."""
        if call["pops"].startswith("{0 "):
            return False
        labels: list[str] = []
        before = call.string[max(call.start() - 2000, 0) : call.start() - 1].split("\n")
        for line in reversed(before):
            if not (fetch := _FETCHES.fullmatch(line)):
                is_whole = line.startswith(("T", "t")) or "%jmp" in line or "%vpi_call" in line
                is_whole |= line.startswith(
                    ("    %wait", "    %delay", "    %store", "    %assign")
                )
                return is_whole and bool(labels) and all(map(self._is_signal, labels))
            labels += filter(None, [fetch["label"]])
        return False

    def _is_signal(self, argument: str) -> bool:
        """Whether it merely shows a signal of the design, in which right designs may differ."""
        labels = [] if argument[0] == '"' else LABEL.findall(argument)[:1]
        return any(
            self._image.driver_of_net.get(label, label) in self._of_the_design for label in labels
        )

    def _own_code(self, precision: int) -> list[str]:
        marks = [f"vmark_{number}" for number in range(1, len(self._marks) + 1)]
        record = [f'"{self._start} marks %0d{self._next}"', "vpace", *marks, f'"{self._end}"']
        units = f"32'sb{precision % 2**32:032b}"
        return [
            *(f'{mark} .var "{mark}", 0 0;' for mark in marks),
            'vpace .var/2u "pace", 63 0;',
            "    .scope S_transcriber;",
            # By default %t prints in the finest precision of any module, which a design could set.
            f'T_start %vpi_call 0 0 "$timeformat", {units}, 32\'sb0, "", 32\'sb10100 {{0 0 0}};',
            "    %end;\n    .thread T_start, $init;",
            f'T_end %vpi_call 0 0 "$writeb", {", ".join(record)} {{0 0 0}};',
            "    %end;\n    .thread T_end, $final;",
        ]
