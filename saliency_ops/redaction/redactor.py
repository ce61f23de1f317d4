"""Put placeholders such as `<email>` into a text, and map characters between it and the real one.

A placeholder that a text already has is its own original. So all those of a stored text are alike, and its real text
follows from the list of their originals.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise
from random import Random

import regex

from saliency_ops.basics.errors import RowError
from saliency_ops.problems import cues, words
from saliency_ops.problems.cues import Span

VERSION = 2  # raise it whenever some text would get other placeholders
NAME = r"[a-z][a-z0-9_]*"
# Each kind, with values that are nobody's, for where a model must be given one and no text has any.
KINDS = {
    "email": ["m.okafor@example.com", "lena.berg84@example.org", "support@example.net"],
    "phone": ["(202) 555-0143", "+44 7700 900461", "312-555-0178"],
    "card": ["4012 8888 8888 1881", "5105105105105100"],
    "iban": ["GB33 BUKB 2020 1555 5555 55", "DE75512108001245126199"],
    "ip": ["203.0.113.58", "198.51.100.204"],
    "url": ["https://www.example.com/help", "example.org/p/offers"],
}


@dataclass(frozen=True)
class Redactor:
    """One with no kinds and no patterns is false, and changes nothing."""

    kinds: tuple[str, ...] = ()
    patterns: tuple[str, ...] = field(default=(), repr=False)  # each is NAME=REGEX

    def __bool__(self) -> bool:
        return bool(self.kinds or self.patterns)

    def __call__(self, text: str) -> str:
        return self.redact(text).stored

    @cached_property
    def placeholder(self) -> regex.Pattern[str]:
        names = [*self.kinds, *(name for name, _ in self._compiled)]
        return regex.compile(f"<({'|'.join(names)})>" if names else "(?!)")

    @cached_property
    def _compiled(self) -> list[tuple[str, regex.Pattern[str]]]:
        return [(name, regex.compile(pattern)) for name, _, pattern in (each.partition("=") for each in self.patterns)]

    def redact(self, text: str) -> "Redacted":
        pieces, originals, done = [], [], 0
        for start, end, name in self._spans(text):
            pieces += [text[done:start], f"<{name}>"]
            originals.append(text[start:end])
            done = end
        return Redacted(self, "".join([*pieces, text[done:]]), originals)

    def _spans(self, text: str) -> list[tuple[int, int, str]]:
        """Details that overlap become one, which is named after the one that starts first or is longer."""
        found = [(*each.span(), each[1]) for each in self.placeholder.finditer(text)]
        found += [
            (*each.span(), name) for name, own in self._compiled for each in own.finditer(text) if each[0].strip()
        ]
        if self.kinds:
            from saliency_ops.redaction.kinds import find_details  # its libraries, which most commands never need

            found += find_details(text, self.kinds)
        spans: list[tuple[int, int, str]] = []
        for start, end, name in sorted(found, key=lambda each: (each[0], -each[1])):
            if spans and start < spans[-1][1]:
                spans[-1] = spans[-1][0], max(end, spans[-1][1]), spans[-1][2]
            else:
                spans.append((start, end, name))
        return spans

    def word_spans(self, stored: str) -> Iterator[Span]:
        """As the store has them: each placeholder is one word."""
        edges = [0, *(edge for each in self.placeholder.finditer(stored) for edge in each.span()), len(stored)]
        for index, (first, last) in enumerate(pairwise(edges)):
            spans = [(0, last - first)] if index % 2 else words.word_spans(stored[first:last])
            yield from ((first + start, first + end) for start, end in spans)

    def split_words(self, stored: str) -> list[str]:
        return [words.normalise(stored[start:end]) for start, end in self.word_spans(stored)]

    def made_up(self, stored: str, generator: Random) -> str | None:
        """With a made-up value for each placeholder. None if one is a pattern's, for which there are no values."""
        if not KINDS.keys() >= set(self.placeholder.findall(stored)):
            return None
        return self.placeholder.sub(lambda each: generator.choice(KINDS[each[1]]), stored)

    @contextmanager
    def redacting_errors(self) -> Iterator[None]:
        """An error may quote a text, and its message ends up in the store and in logs."""
        try:
            yield
        except Exception as error:
            if self and isinstance(error, RowError):
                raise RowError(self(error.unquoted)) from None
            cause: BaseException | None = error
            while self and cause:
                cause.args = tuple(self(each) if isinstance(each, str) else each for each in cause.args)
                cause = cause.__cause__ or cause.__context__
            raise


@dataclass(frozen=True, eq=False)
class Redacted:
    """A text as it is stored, with what each of its placeholders stands for."""

    redactor: Redactor
    stored: str
    originals: Sequence[str] = field(repr=False)

    @cached_property
    def real(self) -> str:
        return self.restored(self.stored)

    def restored(self, part: str, first: int = 0) -> str:
        """The real text of a part of the stored one, changed or not, that starts at the character `first`."""
        originals = iter(self.originals[bisect_right(self.stored_spans, first, key=lambda span: span[1]) :])
        return self.redactor.placeholder.sub(lambda _: next(originals), part)

    @cached_property
    def stored_spans(self) -> list[Span]:
        return [each.span() for each in self.redactor.placeholder.finditer(self.stored)]

    @cached_property
    def real_spans(self) -> list[Span]:
        sized = list(zip(self.stored_spans, map(len, self.originals), strict=True))
        shifts = accumulate((size - (end - start) for (start, end), size in sized), initial=0)
        return [(start + shift, start + shift + size) for ((start, _), size), shift in zip(sized, shifts, strict=False)]

    def to_stored(self, span: Span) -> Span:
        """A span that starts or ends inside a detail takes its whole placeholder."""
        return _moved(span, self.real_spans, self.stored_spans)

    def to_real(self, span: Span) -> Span:
        return _moved(span, self.stored_spans, self.real_spans)

    def find(self, cue: str) -> list[Span]:
        """Where the real text has a cue, which is named as in the stored one."""
        return list(map(self.to_real, cues.find(cue, self.stored, self.redactor.word_spans)))


def joint_redactor(redactors: Iterable[Redactor]) -> Redactor:
    """It hides whatever any of them does."""
    return redactor_of(sorted({entry for each in redactors for entry in (*each.kinds, *each.patterns)}))


def redactor_of(entries: Iterable[str]) -> Redactor:
    """From kinds and patterns in one list."""
    listed = list(entries)
    return Redactor(tuple(each for each in listed if each in KINDS), tuple(each for each in listed if "=" in each))


def _moved(span: Span, ours: list[Span], theirs: list[Span]) -> Span:
    start, end = span
    if before := bisect_right(ours, start, key=lambda each: each[0]):
        past = start - ours[before - 1][1]
        start = theirs[before - 1][1] + past if past >= 0 else theirs[before - 1][0]
    if before := bisect_left(ours, end, key=lambda each: each[0]):
        end = theirs[before - 1][1] + max(end - ours[before - 1][1], 0)
    return start, end
