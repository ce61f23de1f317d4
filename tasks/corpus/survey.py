"""What `saliency inspect` shows."""

import re
from collections import Counter
from typing import Any

from saliency_ops.redaction.redactor import Redactor
from saliency_ops.tasks.corpus.columns import PARTS
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.documents import FileRow
from saliency_ops.tasks.corpus.entity_cells import FAULTS, parse_entities
from saliency_ops.tasks.corpus.redaction import Redaction
from saliency_ops.tasks.runtime import counted, short_hash

_FIRST_ROWS = 5
_MOST_LABELS = 20
_MOST_REMEMBERED = 200_000  # ids and labels
_SHOWN = ("doc_id", "text", "text_pair", "image", "label", "meta", "rationale", "reason")
_MISREAD = re.compile("â€|[ÃÂ][\x80-\xbf]|\ufffd")  # UTF-8 that was once read as Windows-1252, or lost characters
_SAME_ID = "the id is an earlier row's too; each stays a document of its own"
_GARBLED = "the text has marks of a wrong encoding, such as Ã©; check --encoding, and how the file was made"


def survey(corpus: Corpus, redactor: Redactor | None = None) -> dict[str, Any]:
    """Read the whole corpus as an audit would, and describe it."""
    corpus = corpus.with_entities()
    has_entities = all(each.has_entities for each in corpus.files if each.columns.label) and corpus.has_labels
    first_rows, labels, ids, row_count = [], Counter[str](), set[str](), 0
    causes, doubts, examples = Counter[str](), Counter[str](), dict[str, str]()
    redacted, names = Counter[str](), {each.file.name for each in corpus.files}
    redaction = Redaction(redactor or Redactor(), _pseudonym, has_entities=has_entities)
    for row_count, document in enumerate(corpus.documents(), 1):
        if redactor:
            key = b"made" if document.doc_id.rpartition(":")[0] in names else None
            document = redaction(FileRow(row_count, key, document, None)).row.document
            redacted.update(redactor.placeholder.findall(f"{document.text} {document.text_pair}"))
        entities = parse_entities(document.label) if has_entities and document.label else None
        if row_count <= _FIRST_ROWS:
            first_rows.append({name: getattr(document, name) for name in _SHOWN})
            if entities is not None:
                quoted = (f"{each.name}: {(document.text or '')[each.start : each.end]}" for each in entities)
                first_rows[-1]["label"] = ", ".join(quoted) or "no entity"
        if has_entities and document.label in FAULTS:
            doubts[doubt := f"the labels {document.label}, and so do not count"] += 1
            examples.setdefault(doubt, document.doc_id)
        else:
            own = filter(None, [document.label] if entities is None else [each.name for each in entities])
            labels.update(each for each in own if len(labels) < _MOST_REMEMBERED or each in labels)
        if document.reason:
            causes[cause := document.reason.partition(" (")[0]] += 1
            examples.setdefault(cause, document.reason)
        for doubt, applies in (_SAME_ID, document.doc_id in ids), (_GARBLED, _MISREAD.search(document.text or "")):
            if applies:
                doubts[doubt] += 1
                examples.setdefault(doubt, document.doc_id)
        if len(ids) < _MOST_REMEMBERED:
            ids.add(document.doc_id)
    return {
        "files": [
            {"name": each.file.name, "format": each.file.format, "form": each.reader.form, "columns": each.names}
            | {part: getattr(each.columns, part) for part in PARTS}
            for each in corpus.files
        ],
        "row_count": row_count,
        "skipped_count": causes.total(),
        "skipped": [{"row_count": count, "example": examples[cause]} for cause, count in causes.most_common()],
        "labels": dict(labels.most_common(_MOST_LABELS)),
        "has_entities": has_entities,
        "class_names": corpus.class_names(),
        "doubts": list(map(redactor or str, corpus.notices))
        + ([] if row_count else [str(corpus.emptiness())])
        + [doubt for each in corpus.files if each.timing for doubt in each.timing.doubts()]
        + [f"In {counted(count, 'row')}, such as {examples[doubt]}, {doubt}." for doubt, count in doubts.items()],
        "first_rows": first_rows,
    } | ({"redacted": dict(redacted.most_common())} if redactor else {})


def _pseudonym(doc_id: str) -> str:
    """Only an example, since each store has its own."""
    return f"id-{short_hash(doc_id)}"
