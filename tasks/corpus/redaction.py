"""A file's rows as a redacted run stores them, and the originals that it keeps only in memory."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import pyarrow as pa

from saliency_ops.basics.spans import Entity
from saliency_ops.redaction.redactor import Redacted, Redactor
from saliency_ops.tasks.corpus.documents import FileRow
from saliency_ops.tasks.corpus.entity_cells import parse_entities, stored_form
from saliency_ops.tasks.corpus.gold import parse_answers, parse_number
from saliency_ops.tasks.runtime import counted

_ORIGINALS = pa.schema({"part_row": pa.int32(), "originals": pa.large_string()})
_SCRYPT = {"n": 1 << 14, "r": 8, "p": 2, "dklen": 16}  # about a tenth of a second
_QUOTED_CELL = re.compile(r" \(not ['\"].*")  # in a reason. It is cut short, and half a detail does not look like one


class Originals(NamedTuple):
    """What a row's placeholders stand for."""

    texts: list[Sequence[str]]  # for its text, and for a pair's second
    label: str | None  # as the file has it


class RedactedRow(NamedTuple):
    row: FileRow
    originals: Originals | None = None


@dataclass(frozen=True)
class Redaction:
    redactor: Redactor
    pseudonym: Callable[[str], str]
    has_answers: bool = False  # the labels are stretches of the second text
    has_entities: bool = False  # or of the first

    def __call__(self, row: FileRow) -> RedactedRow:
        """The row loses its key, which is a quick hash of all its fields, and so would give a number away."""
        if not self.redactor:
            return RedactedRow(row)
        real, redactor = row.document, self.redactor
        texts = [redactor.redact(text or "") for text in (real.text, real.text_pair)]
        is_private_id = not row.key and redactor(real.doc_id) != real.doc_id  # one with a key is FILE:ROW
        stored = real._replace(
            doc_id=self.pseudonym(real.doc_id) if is_private_id else real.doc_id,
            label=real.label and self._label(real.label, *texts),
            meta={name: value and redactor(value) for name, value in real.meta.items()},
            text=real.text and texts[0].stored,
            text_pair=real.text_pair and texts[1].stored,
            rationale=real.rationale and [texts[0].to_stored(span) for span in real.rationale],
            reason=real.reason and redactor(_QUOTED_CELL.sub("", real.reason)),
        )
        originals, served = [each.originals for each in texts], row.served and stored_label(redactor, row.served)
        return RedactedRow(
            row._replace(document=stored, key=row.key and b"", line=None, served=served),
            Originals(originals, real.label) if any(originals) else None,
        )

    def _label(self, label: str, text: Redacted, context: Redacted) -> str:
        if self.has_entities and (entities := parse_entities(label)) is not None:
            return stored_form(Entity(*text.to_stored((e.start, e.end)), self.redactor(e.name)) for e in entities)
        if not self.has_answers:
            return stored_label(self.redactor, label)
        if not context.originals and self.redactor(label) == label:
            return label
        if (answers := parse_answers(label)) is None:
            return self.redactor(label)
        stored = [_answer(answer, start, context) for answer, start in answers]
        return json.dumps([{"text": each, "answer_start": start} for each, start in stored], ensure_ascii=False)


def stored_label(redactor: Redactor, label: str) -> str:
    return label if parse_number(label) is not None else redactor(label)


def changed_values(real: Sequence[FileRow], stored: Sequence[RedactedRow]) -> tuple[int, Counter[str]]:
    """How many ids were changed, and how many values of each kept column."""
    pairs = [(one.document, other.row.document) for one, other in zip(real, stored, strict=True)]
    columns = Counter(name for one, other in pairs for name in one.meta if one.meta[name] != other.meta[name])
    return sum(one.doc_id != other.doc_id for one, other in pairs), columns


def about_changes(pseudonym_count: int, columns: Mapping[str, int]) -> Iterator[str]:
    """A ticket's number or a Unix time looks like a phone number, and the user may count on seeing it again."""
    if pseudonym_count:
        yield f"Redaction made pseudonyms of {counted(pseudonym_count, 'id')}. `forget` and `label` take the real ones."
    for name, count in columns.items():
        yield f"Redaction put placeholders into {counted(count, 'value')} of the kept column {name!r}."


def _answer(text: str, start: int | None, context: Redacted) -> tuple[str, int | None]:
    """It goes by its place, since a piece of an address does not look like one."""
    start = start if start is not None and context.real.startswith(text, start) else context.real.find(text)
    if start < 0 or not text:
        return context.redactor(text), None
    start, end = context.to_stored((start, start + len(text)))
    return context.stored[start:end], start


def late_answers(redactor: Redactor, answers: Sequence[str], stored_context: str) -> list[str]:
    """There is no real context to find them in, so one that the stored context lacks may be a piece of a detail."""
    placeholder = redactor.placeholder.search(stored_context)
    return [placeholder[0] if placeholder and each not in stored_context else each for each in map(redactor, answers)]


def originals_table(rows: Sequence[RedactedRow]) -> pa.Table:
    return pa.table(_originals(rows), schema=_ORIGINALS)


def _originals(rows: Sequence[RedactedRow]) -> dict[str, list[Any]]:
    held = {place: json.dumps(each.originals) for place, each in enumerate(rows) if each.originals}
    return {"part_row": list(held), "originals": list(held.values())}


def slow_digest(rows: Sequence[RedactedRow], salt: bytes) -> bytes:
    """It makes a piece's name depend on its originals. A guess must have them all right, and is slow to test."""
    if not (originals := _originals(rows))["part_row"]:
        return b""
    return hashlib.scrypt(hashlib.sha256(json.dumps(originals).encode()).digest(), salt=salt, **_SCRYPT)
