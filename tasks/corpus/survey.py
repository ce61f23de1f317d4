from collections import Counter
from typing import Any

from saliency_ops.tasks.corpus.columns import PARTS
from saliency_ops.tasks.corpus.reading import Corpus

_FIRST_ROWS = 5
_MOST_LABELS = 20
_SHOWN = ("doc_id", "text", "text_pair", "image", "label", "meta", "rationale", "reason")


def survey(corpus: Corpus) -> dict[str, Any]:
    """Read the whole corpus as an audit would, and describe it."""
    first_rows, labels, causes, examples, row_count = [], Counter[str](), Counter[str](), dict[str, str](), 0
    for row_count, document in enumerate(corpus.documents(), 1):
        if row_count <= _FIRST_ROWS:
            first_rows.append({name: getattr(document, name) for name in _SHOWN})
        if document.label:
            labels[document.label] += 1
        if document.reason:
            causes[cause := document.reason.partition(" (")[0]] += 1
            examples.setdefault(cause, document.reason)
    return {
        "files": [
            {
                "name": each.file.name,
                "format": each.file.format,
                "form": each.reader.form,
                "columns": each.names,
                **{part: getattr(each.columns, part) for part in PARTS},
            }
            for each in corpus.files
        ],
        "row_count": row_count,
        "skipped_count": causes.total(),
        "skipped": [{"row_count": count, "example": examples[cause]} for cause, count in causes.most_common()],
        "labels": dict(labels.most_common(_MOST_LABELS)),
        "first_rows": first_rows,
    }
