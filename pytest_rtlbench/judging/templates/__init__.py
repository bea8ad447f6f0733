"""The Verilog that the judge writes for itself."""

from functools import cache
from typing import Any


def render(template: str, **values: Any) -> str:
    """The text of a file in this folder, filled in."""
    return str(_environment().get_template(template).render(**values))


@cache
def _environment() -> Any:
    import jinja2

    return jinja2.Environment(
        loader=jinja2.PackageLoader("pytest_rtlbench.judging", "templates"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
