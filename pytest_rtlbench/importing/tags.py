"""The tags that a model's work adds to a problem.yaml. Its other lines stay as they are."""

import re

import yaml

DESCRIBED, SOLVED = "described", "solved"
_TAGS = re.compile(r"^tags:.*(\n[ \t-].*)*\n?", re.MULTILINE)


def with_tag(settings: str, tag: str, is_wanted: bool) -> str:
    """Give the text with the tag, or without it."""
    tags = [each for each in (yaml.safe_load(settings) or {}).get("tags", ()) if each != tag]
    line = yaml.safe_dump({"tags": [*tags, *[tag] * is_wanted]}, default_flow_style=None)
    if _TAGS.search(settings):
        return _TAGS.sub(lambda _: line, settings, count=1)
    return f"{settings.rstrip()}\n{line}"
