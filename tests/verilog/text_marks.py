"""A solver that does not read: what regular expressions and a simple linter find odd in a text."""

import re
from collections import Counter

from pytest_rtlbench.verilog.layout import blanked

NAME = r"(?<![\w.'])([A-Za-z_][\w.]*(?:\[[^\]]*\])*)(?![\w.\[])"
IN_CODE = {
    "inverted whole value": r"=\s*~\(",
    "falling edge": r"negedge",
    "empty block": r"\bbegin(\s*:\s*\w+)?\s+end\b",
    "empty statement": r"(\)|\belse|:)[ \t]+;|^\s*;",
    "idle arithmetic": r"[-+]\s*(\d*'[bdh])?0+\b(?!')|\*\s*1\b(?!')",
    "assigned to itself": rf"{NAME}\s*<?=\s*\1\s*;",
    "term twice": rf"{NAME}\s*(&&?|\|\|?|\^|[=!]=|-)\s*\1\s*[;)]",
    "equal arms": rf"\?\s*{NAME}\s*:\s*\1\s*;",
    "idle parentheses": r"(?:[=&|?:]\s*|\()\([!~]?[\w.]+\)|\(\([^()]*\)\)",
    "mixed operators": r"&&[^()?;,]*\|\||\|\|[^()?;,]*&&",
    "always true": r"(>=|<)\s*(\d*'[bdh])?0+\s*\)",
    "range of minus two": r"-\s*2\s*:\s*0\s*\]\s*\w",
    "step of two": r"[-+]\s*2\s*;",
    "late reset": r"else\s+if\s*\([!~]?\w*(rst|reset)\w*\)",
}
IN_LAYOUT = {
    "doubled blank line": r"\n[ \t]*\n[ \t]*\n",
    "blank line at an edge": r"\bbegin\n[ \t]*\n|\n[ \t]*\n[ \t]*end\b",
    "orphaned comment": r"^[ \t]*//.*\n[ \t]*(\n|end\b)",
    "trailing space": r"\S[ \t]+$",
}


def marks_in(code):
    """Count the oddities by their kind."""
    bare, found = blanked(code), Counter()
    for text, patterns in ((bare, IN_CODE), (code, IN_LAYOUT)):
        for kind, pattern in patterns.items():
            found[kind] = len(re.findall(pattern, text, re.MULTILINE))
    words = Counter(re.findall(r"(?<!['`$])\b[A-Za-z_]\w*", bare))
    found["named once"] = sum(
        count == 1 and len(word) > 5 for word, count in words.items() if "_" in word
    )
    set_ = Counter(re.findall(r"(\w+)(?:\[.*?\])?\s*<?=(?!=)", bare))
    declared = Counter(re.findall(r"\b(?:reg|wire|logic)\s*(?:\[.*?\])?\s*(\w+)\s*[;,\[]", bare))
    outputs = re.findall(r"\w+", " ".join(re.findall(r"\boutput\b.*", bare)))
    inner = (name for name in set_ if name not in outputs)
    found["never read"] = sum(words[name] == set_[name] + declared[name] for name in inner)
    for block in re.findall(
        r"if\s*\([!~]?\w*(?:rst|reset|clear)\w*\)\s*begin(.*?)\bend\b", bare, re.DOTALL
    ):
        found["reset to one"] += len(re.findall(r"=\s*1'b1", block))
    lines = bare.split("\n")
    for above, line, below in zip(lines, lines[1:], lines[2:], strict=False):
        for gap in re.finditer(r"\S  +(?=\S)", line):
            at = gap.end()
            is_aligned = any(re.match(r" \S", each[at - 1 :]) for each in (above, below))
            found["stray space"] += not is_aligned
    for target, value in re.findall(r"(\w+)_(?:q|reg)\s*<=\s*(\w+)_(?:d|next|new)\s*;", bare):
        found["broken rhyme"] += target != value
    return found
