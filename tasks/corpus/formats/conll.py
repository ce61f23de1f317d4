"""CoNLL files: a token a line with its tag, and a blank line after each sentence."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.corpus.entity_cells import TAG
from saliency_ops.tasks.corpus.formats.base import LONG_LINE, LONG_TEXT, CorpusFile, Reader
from saliency_ops.tasks.corpus.records import Record

_FIRST_LINES, _FIRST_CHARACTERS = 500, 1 << 16  # by which the format and its columns are told
_LEAST_TAGGED = 0.9  # of those lines. A title, a header and comments are among the others
_NEW_DOCUMENT = "-DOCSTART-"
_CHUNKS = {"NP", "VP", "PP", "ADJP", "ADVP", "SBAR", "PRT", "CONJP", "INTJ", "LST", "UCP"}  # of CoNLL-2000 and 2003
_UNEVEN = "a line of it has a token and no tag"


def is_conll(file: CorpusFile) -> bool:
    """Whether a .txt or .tsv file is one. A table with a class in its last column has no B- or I- tags, and no O."""
    with suppress(InputError), file.open_text() as stream:  # a fault is for the file's own row to report
        lines = stream.read(_FIRST_CHARACTERS).splitlines()[:_FIRST_LINES]
        rows = [fields for line in lines if not _is_comment(line) and (fields := _fields(line))]
        place = _tag_places(rows)[0]
        tags = [
            row[place] for row in rows if len(row) > max(place, 1) and TAG.fullmatch(row[place]) and " " not in row[0]
        ]
        return len(tags) >= _LEAST_TAGGED * (len(rows) - 1) and "O" in tags and len(set(tags)) > 1
    return False


class ConllReader(Reader):
    is_text = True

    def examine(self) -> None:
        lines = list(islice(self._lines(), _FIRST_LINES))
        rows = [fields for _, fields in lines if fields]
        self._has_tags = sum(len(row) > 1 for row in rows) > len(rows) / 2
        tagged = [number for number, fields in lines if fields and _is_tagged(fields)]
        self._first_line = tagged[0] if tagged and len(tagged) > len(rows) / 2 else 1
        if skipped := sum(bool(fields) for number, fields in lines if number < self._first_line):
            self.notices.append(
                f"The sentences of {self.file.name} start at line {self._first_line}, the first with a tag."
            )
        rows = rows[skipped:]
        is_numbered = sum(len(row) > 2 and row[0].isdecimal() for row in rows) > _LEAST_TAGGED * len(rows)
        self._tag_place, *others = _tag_places(rows)
        self._token_place = 1 if is_numbered or self._tag_place == 0 else 0
        last = self._token_place + self._has_tags if self._tag_place < 0 else max(self._token_place, self._tag_place)
        self._least_fields = last + 1
        if others:
            self.notices.append(
                f"{self.file.name} has tags in several columns. Column {self._tag_place + 1} is read, since it has the"
                " most entities."
            )
        self.columns = ["tokens", "ner_tags"] if self._has_tags else ["tokens"]
        self.form["tokens"] = f"column {self._token_place + 1}"

    def _lines(self) -> Iterator[tuple[int, list[str] | None]]:
        """Each line's number and fields. A sentence ends at one with no field, and None is one that is too long."""
        for number, line in enumerate(self.file.lines(), 1):
            if line is None:
                yield number, None
            elif not _is_comment(line):
                fields = _fields(line)
                yield number, [] if fields[:1] == [_NEW_DOCUMENT] else fields

    def records(self, columns: Collection[str] | None = None) -> Iterator[Record]:
        record = None
        for number, fields in self._lines():
            if number < self._first_line:
                continue
            if fields == []:
                yield from filter(None, [record])
                record = None
            else:
                record = record or Record(f"line {number}", {name: [] for name in self.columns or []})
                self._add(record, fields)
        yield from filter(None, [record])

    def _add(self, record: Record, fields: list[str] | None) -> None:
        if record.fault:
            return
        if fields is None:
            record.fault = LONG_LINE.format(self.reading)
        elif len(fields) < self._least_fields:
            record.fault = _UNEVEN
        else:
            for own, place in zip(record.values.values(), (self._token_place, self._tag_place), strict=False):
                own.append(fields[place])
            record.size += len(fields[self._token_place]) + 1
            if record.size > self.reading.max_document_size + 1:  # as in a file with no blank lines
                record.fault = LONG_TEXT.format(self.reading, "text")
        if record.fault:
            record.values = {}


def _fields(line: str) -> list[str]:
    """Between tabs a token may hold a space. A space that does not break is never a separator."""
    line = line.removeprefix("\ufeff").strip(" \t\r\n")
    return re.split(" *\t[ \t]*" if "\t" in line else " +", line) if line.strip() else []


def _tag_places(rows: list[list[str]]) -> list[int]:
    """The columns of tags, the one with the most entities first. A lone last one is -1, which suits uneven rows."""
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    counts = {}
    for place, column in enumerate(zip(*(row for row in rows if len(row) == width > 1), strict=True)):
        tags = list(filter(None, map(TAG.fullmatch, column)))
        classes = [tag[2] or tag[3] for tag in tags if tag[0] != "O"]
        if len(tags) >= _LEAST_TAGGED * len(column) and not (classes and set(classes) <= _CHUNKS):
            counts[place] = len(classes)
    return [-1] if counts.keys() <= {width - 1} else sorted(counts, key=lambda place: -counts[place])


def _is_tagged(fields: list[str]) -> bool:
    return len(fields) > 1 and any(map(TAG.fullmatch, fields))


def _is_comment(line: str) -> bool:
    """Such as "# sent_id = 7". The token # has a tag."""
    fields = _fields(line)
    tags = fields if "\t" in line else fields[-1:]  # the sentence in a comment may have the word O
    return bool(re.match(r"\ufeff?#[ \t]+\S", line)) and not any(map(TAG.fullmatch, tags))
