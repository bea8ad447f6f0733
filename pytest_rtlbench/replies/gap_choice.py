"""Choosing the blocks that fill a gap, among quotes, commands, examples and explanations.

A block counts by which signals it sets, and never by what it sets them to.
"""

from itertools import pairwise, permutations

from pytest_rtlbench.problems import Gap
from pytest_rtlbench.replies.corrections import corrected, with_line_replaced
from pytest_rtlbench.replies.markers import ReplyText
from pytest_rtlbench.replies.outlines import is_abridged
from pytest_rtlbench.replies.prose import corrects, is_an_aside
from pytest_rtlbench.replies.snippets import Snippet, bare, effects_in, words_in
from pytest_rtlbench.verilog.isolation import ParserError
from pytest_rtlbench.verilog.layout import blanked
from pytest_rtlbench.verilog.names import undefined_names


class GapChoice:
    """The choice among the snippets of one reply."""

    def __init__(self, text: ReplyText, gap: Gap, module: str) -> None:
        self._text, self._gap, self._module = text, gap, module
        around = f"{gap.before}\n{gap.after}"
        self._around, self._names_around = bare(around), set(words_in(around))
        self._missing = effects_in(gap, gap.code)
        # The module's own names that the missing lines set or declare.
        self._wanted = (self._missing.assigned | self._missing.declared) & self._names_around

    def chosen(self, snippets: list[Snippet]) -> list[Snippet]:
        """Return the first answer, with each block that adds to it or replaces it."""
        if len(snippets) < 2:
            return snippets
        snippets = [each for each in snippets if not self._is_an_example(each)] or snippets
        answers = [each for each in snippets if self._parts(each)]
        answers = answers or [each for each in snippets if each.fits and _acts(each)] or snippets
        # The missing lines may be the same as others, as in two arms of a `generate`.
        own = [each for each in answers if not self._is_a_quote(each)]
        answers = own or [each for each in answers if each.fits] or answers
        answers = [each for each in answers if not is_abridged(_masked(each))] or answers
        answers = self._without_excerpts(answers)
        plainest = max(each.plainness for each in answers)
        plain = [each for each in answers if each.plainness == plainest]
        chosen = plain[:1]
        for snippet in snippets[snippets.index(chosen[0]) + 1 :]:
            if snippet in plain:
                chosen = self._with(snippet, chosen)
            elif snippet.plainness == plainest and not self._parts(snippet):
                chosen = self._with_line(snippet, chosen)
        return self._with_what_they_use(chosen, [each for each in snippets if each not in answers])

    def is_an_answer(self, snippets: list[Snippet]) -> bool:
        """Return whether they are meant for the gap, be they right or wrong."""
        own = [x for x in snippets if not self._is_an_example(x) and not self._is_a_quote(x)]
        return any(self._parts(each) if self._wanted else each.fits for each in own)

    def is_complete(self, snippets: list[Snippet]) -> bool:
        """Return whether they set all that is missing, and use no name that nothing declares."""
        parts = {name for each in snippets for name in self._parts(each)}
        if parts != self._wanted:
            return False
        codes = "".join(each.code for each in snippets), self._gap.code
        try:
            own, allowed = (undefined_names(self._gap.filled(code)).others for code in codes)
        except ParserError:
            return False
        return own <= allowed

    def _parts(self, snippet: Snippet) -> frozenset[str]:
        """Those of the missing signals that it sets."""
        effects = snippet.effects
        names = effects.assigned | (effects.declared & self._missing.declared)
        return (names | effects.connected if snippet.fits else names) & self._wanted

    def _is_an_example(self, snippet: Snippet) -> bool:
        """Whether it instantiates the module, which the missing lines do not."""
        is_recursive = self._instantiates(words_in(self._gap.code))
        return self._instantiates(snippet.words) and not is_recursive

    def _instantiates(self, words: list[str]) -> bool:
        after = (then for first, then in pairwise(words) if first == self._module)
        return any(word == "#" or word.isidentifier() for word in after)

    def _is_a_quote(self, snippet: Snippet) -> bool:
        return all(bare(line) in self._around for line in _masked(snippet).split("\n"))

    def _without_excerpts(self, answers: list[Snippet]) -> list[Snippet]:
        """Of a block and one that holds all of it, only the one that is the answer."""
        lesser = set()
        for part, whole in permutations(answers, 2):
            if part.bare == whole.bare or part.bare not in whole.bare:
                continue
            rest = [
                bare(line) for line in _masked(whole).split("\n") if bare(line) not in part.bare
            ]
            is_in_context = all(line in self._around for line in rest) and ";" in "".join(rest)
            if is_in_context or not whole.fits:
                lesser.add(whole if part.fits else part)
                continue
            # The part may be an answer of its own, which the reply goes on to vary.
            is_an_attempt = part.fits or self._parts(part) == self._parts(whole)
            if not (is_an_attempt and self._is_an_aside(whole, part)):
                lesser.add(part)
        return [each for each in answers if each not in lesser] or answers

    def _with(self, snippet: Snippet, chosen: list[Snippet]) -> list[Snippet]:
        """The chosen blocks, after a later one has been read."""
        parts = self._parts(snippet)
        alike = [each for each in chosen if parts & self._parts(each) or not parts]
        if not alike:
            return [*chosen, snippet]
        so_far = {name for each in alike for name in self._parts(each)}
        is_first_whole = parts > so_far and not self._is_an_aside(snippet, chosen[-1])
        if not is_first_whole and not corrects(self._prose(chosen[-1], snippet)):
            return chosen
        is_whole = snippet.fits and self.is_complete([snippet])
        if is_first_whole or is_whole or not parts:
            return [*(each for each in chosen if each not in alike), snippet]
        code = "".join(each.code for each in chosen)
        code = corrected(code, snippet.code, self._gap, self._wanted)
        return [Snippet(snippet.block, code.splitlines(), self._gap)]

    def _with_line(self, snippet: Snippet, chosen: list[Snippet]) -> list[Snippet]:
        """The same for a block that is no answer, such as one line from inside a process."""
        code = with_line_replaced("".join(each.code for each in chosen), snippet.code)
        if not code or not corrects(self._prose(chosen[-1], snippet)):
            return chosen
        changed = Snippet(snippet.block, code.splitlines(), self._gap)
        return [changed] if changed.fits else chosen

    def _with_what_they_use(self, chosen: list[Snippet], others: list[Snippet]) -> list[Snippet]:
        """With the blocks that declare or set the reply's own new names. Declarations go first."""
        declaring: list[Snippet] = []
        setting: list[Snippet] = []
        while True:
            kept = [*declaring, *setting, *chosen]
            used = {word for each in kept for word in each.words} - self._names_around
            undeclared = used.difference(*(each.effects.declared for each in kept))
            unset = used.difference(*(each.effects.assigned for each in kept))
            spare = [each for each in others if each not in kept and each.fits]
            if found := [each for each in spare if each.effects.declared & undeclared]:
                declaring.insert(0, found[0])
            elif found := [each for each in spare if self._sets_one_of(each, unset, undeclared)]:
                setting.append(found[0])
            else:
                return kept

    def _sets_one_of(self, snippet: Snippet, unset: set[str], undeclared: set[str]) -> bool:
        effects = snippet.effects
        return bool(effects.assigned & unset or effects.connected & (unset - undeclared))

    def _is_an_aside(self, snippet: Snippet, earlier: Snippet) -> bool:
        return is_an_aside(self._prose(earlier, snippet))

    def _prose(self, earlier: Snippet, later: Snippet) -> str:
        """Empty if `later` comes first."""
        return self._text.masked[earlier.block.end : later.block.start]


def _masked(snippet: Snippet) -> str:
    return blanked(snippet.code)


def _acts(snippet: Snippet) -> bool:
    return bool(snippet.effects.actions)
