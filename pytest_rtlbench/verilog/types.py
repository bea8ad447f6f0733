"""slang's types as plain data: their widths, the places of their members, and their text."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct


class Layout(Struct, frozen=True, omit_defaults=True):
    """How the bits of a value are arranged."""

    width: int = 1
    # Its sign and ranges as a vector, such as "signed [4:1]".
    shape: str = ""
    # A struct's members, each with the place of its lowest bit.
    members: tuple[tuple[str, int, "Layout"], ...] = ()
    # An array's left and right bound, and its element. The left one has the highest bits.
    bounds: tuple[int, int] | None = None
    element: "Layout | None" = None
    is_packed: bool = True

    @property
    def indices(self) -> range:
        """An array's, from left to right."""
        left, right = self.bounds or (0, 0)
        return range(left, right + 1) if left < right else range(left, right - 1, -1)

    def leaves(self, start: int = 0) -> Iterator[tuple[str, int, "Layout"]]:
        """Yield the members of its structs and the elements of its unpacked arrays, or itself.

        Each has its path, such as `[1].data`, and the number of bits above it.
        """
        element, parts = self.element, [(f".{name}", at, own) for name, at, own in self.members]
        if element and (element.members or not self.is_packed):
            parts = [
                (f"[{i}]", n * element.width, element) for n, i in enumerate(self.indices[::-1])
            ]
        if not parts:
            yield "", start, self
        for step, offset, part in parts:
            for path, at, leaf in part.leaves(start + self.width - offset - part.width):
                yield step + path, at, leaf


def is_made_of_bits(kind: Any) -> bool:
    """Return whether a type of slang's is a fixed number of bits. A real or a queue is not."""
    inner = kind.canonicalType
    while inner.isUnpackedArray and inner.isFixedSize:
        inner = inner.elementType.canonicalType
    return bool(inner.isIntegral or (inner.isUnpackedStruct and inner.isFixedSize))


def width_of(kind: Any) -> int:
    """Return the bits of a type, or 0 for one that is not made of bits."""
    return int(kind.bitstreamWidth) if kind is not None and is_made_of_bits(kind) else 0


def layout_of(kind: Any) -> Layout:
    """Return the layout of a type that is made of bits."""
    inner, width, members = kind.canonicalType, width_of(kind), []
    offset = width
    for field in _fields(inner):
        # The members of a union all lie on the same bits.
        offset = offset - width_of(field.type) if inner.isStruct else 0
        members.append((field.name, offset, layout_of(field.type)))
    bounds = element = None
    if inner.isPackedArray or inner.isUnpackedArray:
        bounds, element = (inner.range.left, inner.range.right), layout_of(inner.elementType)
    return Layout(width, _shape(kind), tuple(members), bounds, element, bool(inner.isIntegral))


def packed_text(kind: Any) -> str:
    """Return a packed type as Verilog that needs no other declaration. An enum becomes bits."""
    inner, ranges = kind.canonicalType, ""
    while inner.isPackedArray:
        ranges += f"[{inner.range.left}:{inner.range.right}]"
        inner = inner.elementType.canonicalType
    if not inner.isStruct:
        return f"logic {_shape(kind)}".strip()
    members = " ".join(f"{packed_text(field.type)} {field.name};" for field in _fields(inner))
    return f"struct packed {{{members}}} {ranges}".strip()


def _fields(kind: Any) -> list[Any]:
    has_members = kind.isStruct or kind.isPackedUnion
    return [each for each in kind if each.kind.name == "Field"] if has_members else []


def _shape(kind: Any) -> str:
    if not kind.isIntegral:
        return f"[{width_of(kind) - 1}:0]"
    sign, ranges = "signed " if kind.isSigned else "", ""
    inner = kind.canonicalType
    while inner.isPackedArray:
        ranges += f"[{inner.range.left}:{inner.range.right}]"
        inner = inner.elementType.canonicalType
    return sign + ranges + (f"[{inner.bitWidth - 1}:0]" if inner.bitWidth > 1 else "")
