"""What comments say of a design: their prose, without banners, histories, to-dos and old code."""

import re

from pytest_rtlbench.verilog.comments import comments_in, paragraphs_of

_BANNER = re.compile(
    r"^\W*(\w+ )?generated (by|with|on|from|at)\b|(auto\w*|wizard|machine)[- ]?generated"
    r"|do not (edit|modify)|\b(file|code) (is|was|has been) (\w+ )?(generated|created)"
    r"|\$(Id|Header)\b|\bfile is (a )?part of\b|^\W*(to ?do|fixme|xxx)\b|\breadme\b",
    re.IGNORECASE | re.MULTILINE,
)
_HISTORY = re.compile(
    r"^\W*((\w+ ){0,2}history|change ?log|modifications|revisions|\$Log\b.*)\W*$",
    re.IGNORECASE | re.MULTILINE,
)
# A line of a form, such as `Target Devices: any`.
_FIELD = re.compile(r"^\W*(?:[\w()/-]+ ){0,2}[\w()/-]+\s*[:\uff1a](?!:)(.*)$", re.MULTILINE)
# Chinese and Japanese have no spaces, and about two characters to a word.
_WORD = re.compile(r"[\u3040-\u9fff]{2}|[^\W\d\u3040-\u9fff]{2,}")
_FEWEST_WORDS_OF_A_FIELD = 4
# Old code is seldom whole, so no parser would take it. It may well be the answer.
_CODE = re.compile(
    r"""\s*( always\w* \s* (@|begin) | assign \s+ \S+ \s* = | module \s \w+ \s* [#(;]
           | (end|endcase|endmodule) \s* $
           | ((else\s|end\s)* (if|case) \s* \(.* | else\s | \S+\s*) <?= [^;]*; \s* (//.*)? $
           | (end\s)? (else\s)? (if \s* \(.*\) \s*)? begin \s* $ )""",
    re.VERBOSE,
)


def prose(code: str) -> str:
    """Return the paragraphs of all comments that may describe something."""
    paragraphs = (each for comment in comments_in(code) for each in _telling(comment))
    return "\n\n".join(paragraphs)


def words_in(text: str) -> int:
    """Return how many words of a prose text say something. A form's short fields do not."""

    def sentence(field: re.Match[str]) -> str:
        is_a_sentence = len(field[1].split()) >= _FEWEST_WORDS_OF_A_FIELD
        # With no spaces to count, it takes a sentence's punctuation.
        return field[1] if is_a_sentence or re.search("[\u3002\uff0c\uff1b]", field[1]) else ""

    return len(_WORD.findall(_FIELD.sub(sentence, re.sub(r"\w+://\S+", "", text))))


def _telling(comment: str) -> list[str]:
    """A history runs to the end of its comment, and a tool's banner to that of its paragraph."""
    text, kept = _HISTORY.split("\n\n".join(paragraphs_of(comment)))[0], []
    for paragraph in text.split("\n\n"):
        if banner := _BANNER.search(paragraph):
            paragraph = paragraph[: paragraph.rfind("\n", 0, banner.end()) + 1]
        lines = [line for line in paragraph.split("\n") if not _CODE.match(line)]
        # The empty fields of a template are all that some headers have.
        is_empty = [bool((found := _FIELD.match(line)) and not found[1].strip()) for line in lines]
        if sum(is_empty) > 1:
            lines = [line for line, empty in zip(lines, is_empty, strict=True) if not empty]
        kept.append("\n".join(lines).strip("\n"))
    return [paragraph for paragraph in kept if paragraph.strip()]
