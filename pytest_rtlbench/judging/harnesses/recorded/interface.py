"""A module's ports, and the part that each input plays."""

from msgspec import Struct

from pytest_rtlbench.verilog.activity import Activity
from pytest_rtlbench.verilog.ports import Port
from pytest_rtlbench.verilog.signals import wire_name


class Interface(Struct, frozen=True):
    """A module's ports, with its clocks and resets.

    The values of all inputs at one step make one number, a word, with the first input on top.
    """

    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    # Each is a 1-bit input, or a bit of a wider one such as clk[1].
    clocks: tuple[str, ...] = ()
    # Each with its active level.
    resets: dict[str, int] = {}
    # The inputs that a process waits for beside its clock.
    asynchronous: tuple[str, ...] = ()
    # The inputs that a reset needs, with their levels.
    reset_enables: dict[str, int] = {}
    # False once an experiment has shown that no register has a first value.
    may_have_first_values: bool = True
    # Whether a register has a first value, and a reset gives it another.
    powers_up_apart: bool = False
    # Whether a register has a first value, and no reset gives it any.
    has_unreset_values: bool = False
    # Inputs that clear only some of what a reset does.
    partial_resets: dict[str, int] = {}
    # In a design with no clock, the inputs that open a latch.
    enables: tuple[str, ...] = ()
    # Whether an experiment that should have found clocks or resets broke down.
    is_uncertain: bool = False
    # Whether the reference has delays, so that outputs need longer to settle.
    has_delays: bool = False
    # Its parameters, for `legal` and `valid_when` to use.
    constants: dict[str, str] = {}
    activity: Activity = Activity()

    @property
    def input_bits(self) -> int:
        return sum(port.width for port in self.inputs)

    @property
    def output_bits(self) -> int:
        return sum(port.width for port in self.outputs)

    @property
    def word_bytes(self) -> int:
        return self.input_bits // 8 + 1

    @property
    def data(self) -> list[Port]:
        """The inputs that are neither clocks nor resets."""
        return [port for port in self.inputs if port.name not in (*self.clocks, *self.resets)]

    def offset(self, name: str) -> int:
        """Where an input, or one bit of it, starts in a word."""
        port, _, bit = name[:-1].rpartition("[") if name.endswith("]") else (name, "", "")
        later = self.inputs[[each.name for each in self.inputs].index(port) + 1 :]
        return sum(each.width for each in later) + int(bit or 0)

    def wire(self, name: str, ending: str = "") -> str:
        """What stands for an input, or one bit of it, in our Verilog. `ending` is for its name."""
        port, bracket, bit = name.rpartition("[") if name.endswith("]") else (name, "", "")
        return f"{wire_name(port)}{ending}{bracket}{bit}"

    def mask(self, *names: str) -> int:
        """The bits that these inputs have in a word."""
        widths = {port.name: port.width for port in self.inputs}
        return sum((2 ** widths.get(name, 1) - 1) << self.offset(name) for name in set(names))

    def packed(self, words: list[int]) -> bytes:
        """The words as the drivers read them."""
        size = self.word_bytes
        return b"".join([word.to_bytes(size) for word in words])

    def in_words(self) -> str:
        """Its clocks and resets, for a person to check."""
        levels = ("low", "high")
        parts = [f"clock {name}" for name in self.clocks] or ["no clock"]
        parts += [f"reset {name} (active {levels[level]})" for name, level in self.resets.items()]
        if self.clocks and not self.resets:
            parts.append("no reset")
        return ", ".join(parts)
