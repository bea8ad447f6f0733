"""Fields: the members of packed structs and the fixed slices of vectors, by where they lie."""

from typing import Any, NamedTuple

from pytest_rtlbench.verilog.values import Values


class Field(NamedTuple):
    """A run of bits in a value. The default is all of it."""

    low: int = 0
    width: int = 0

    @property
    def name(self) -> str:
        """What follows a signal's name, with the bits counted from 0."""
        return f"[{self.low + self.width - 1}:{self.low}]" if self.width else ""

    def within(self, outer: "Field") -> "Field":
        """Give this part of `outer` as a part of what `outer` lies in."""
        return Field(outer.low + self.low, self.width or outer.width)

    def inside(self, low: int, width: int) -> "Field | None":
        """Give this field as a part of the bits from `low` on. None if it is not among them."""
        if (self.low, self.width) == (low, width):
            return WHOLE
        is_inside = low <= self.low and self.low + self.width <= low + width
        return Field(self.low - low, self.width) if is_inside else None

    def of(self, value: int) -> int:
        return value >> self.low & (1 << self.width) - 1 if self.width else value


WHOLE = Field()


def selected_field(values: Values, node: Any) -> tuple[Any, Field]:
    """Return the value of which an expression such as `r.count` is a field, and that field.

    Any other expression is returned as it is, with `WHOLE`.
    """
    field = WHOLE
    while (low := _lowest_bit(values, node)) is not None:
        if node.type.bitWidth < node.value.type.bitWidth:
            field = field.within(Field(low, node.type.bitWidth))
        node = node.value
    return node, field


def joined_parts(node: Any) -> list[Any]:
    """Return the parts of a concatenation or an assignment pattern, the highest first."""
    if node.kind.name == "Concatenation":
        return list(node.operands)
    if node.kind.name in ("SimpleAssignmentPattern", "StructuredAssignmentPattern"):
        return list(node.elements)
    return []


def part_for(joined: Any, field: Field) -> tuple[Any, Field] | None:
    """Return the part of a concatenation or an assignment pattern that has a field, and where.

    None if no one part has it, or `joined` is something else.
    """
    low = 0
    for part in reversed(joined_parts(joined)):
        if (inner := field.inside(low, part.type.bitWidth)) is not None:
            return part, inner
        low += part.type.bitWidth
    return None


def _lowest_bit(values: Values, node: Any) -> int | None:
    """Where a select starts in its packed value. None if it is no select, or that can change."""
    kind = node.kind.name
    if kind not in ("MemberAccess", "RangeSelect", "ElementSelect"):
        return None
    whole = node.value.type
    if not whole.isIntegral:
        return None
    if kind == "MemberAccess":
        return int(node.member.bitOffset)
    if kind == "RangeSelect" and node.selectionKind.name != "Simple":
        return None
    index = values.value(node.right if kind == "RangeSelect" else node.selector) or "x"
    if "x" in index:
        return None
    element_width = whole.bitWidth // whole.fixedRange.width
    return int(abs(int(index, 2) - whole.fixedRange.right) * element_width)
