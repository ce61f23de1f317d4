"""How a redacted run's workers get the real texts, though no file ever holds them.

The driver keeps the originals in memory, and reads the corpus again if it has none. Each job carries those of its own
rows. Ray may write a large job to disk, so they are encrypted, with a key that workers get only with their setup.
"""

import json
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from secrets import token_bytes

import pyarrow.compute as pc

from saliency_ops.basics.errors import InputError, RunError, first_line
from saliency_ops.basics.spans import ANSWERS, ENTITIES
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.audit.run import Run
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.redaction import Originals, Redaction
from saliency_ops.tasks.corpus.staging import Staged, restore_parts
from saliency_ops.tasks.runtime import waiting
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import Part, Store
from saliency_ops.tasks.store.pseudonyms import Pseudonyms

_NONCE_BYTES = 12
_CANNOT = "This run is redacted, so its real texts must be read from its corpus again, and that failed. {}"


@cache
def process_key() -> bytes:
    return token_bytes(32)


def redaction_of(store: Store, settings: AuditSettings, resolved: Resolved) -> Redaction:
    return Redaction(settings.redactor(), Pseudonyms(store), resolved.head == ANSWERS, resolved.head == ENTITIES)


def stage_again(run: Run, parts: Sequence[Part]) -> Staged:
    """Copy these of the run's parts into the store again. Redacted ones only if the corpus gives all the same rows."""
    if run.settings.redactor():
        _read_originals(run)
    return _stage(run, run.store, parts)


def for_job(run: Run, rows: Sequence[int]) -> Run:
    """The run as a worker gets it, with the originals of these ascending rows."""
    # No worker needs a part's pieces, and there can be as many of them as rows.
    parts = [part.model_copy(update={"pieces": {}}) if part.pieces else part for part in run.plan.parts]
    light = replace(run, plan=run.plan.model_copy(update={"parts": parts}))
    if not run.settings.redactor():
        return light
    _read_originals(run)
    own: dict[int, str] = {}
    for part, first in run.plan.placed_parts():
        if wanted := rows[bisect_left(rows, first) : bisect_left(rows, first + part.row_count)]:
            table = run.originals[part.part_id].filter(pc.field("part_row").isin([row - first for row in wanted]))
            own |= {first + each["part_row"]: each["originals"] for each in table.to_pylist()}
    return replace(light, originals={}, sealed=_sealed(json.dumps(own).encode()))


def unsealed(run: Run, key: bytes) -> dict[int, Originals]:
    """On a worker: its job's originals, by row."""
    if not run.sealed:
        return {}
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    rows = json.loads(AESGCM(key).decrypt(run.sealed[:_NONCE_BYTES], run.sealed[_NONCE_BYTES:], None))
    return {int(row): Originals(*json.loads(each)) for row, each in rows.items()}


def _sealed(data: bytes) -> bytes:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce = token_bytes(_NONCE_BYTES)
    return nonce + AESGCM(process_key()).encrypt(nonce, data, None)


def _read_originals(run: Run) -> None:
    """A part's name depends on its originals, so those of a corpus that has changed are never taken."""
    needed = {part.part_id for part in run.plan.parts}
    if run.originals.keys() >= needed:
        return
    try:
        with waiting("Reading the real texts"), run.settings.for_messages().redacting_errors():
            run.originals.update(_stage(run, run.store.dry_run(), run.plan.parts).originals)
    except (InputError, OSError) as error:
        raise RunError(_CANNOT.format(first_line(error))) from error
    if not run.originals.keys() >= needed:
        cause = (
            "Its rows have changed, or its --where or --redact-pattern was too private to keep. Run its audit again."
        )
        raise RunError(_CANNOT.format(cause))


def _stage(run: Run, store: Store, parts: Sequence[Part]) -> Staged:
    corpus = open_corpus(run.settings, str(store), start=run.folder if run.folder.is_dir() else Path())
    corpus = corpus.with_classes(run.plan.classes, run.resolved.tags)
    return restore_parts(store, corpus, redaction_of(store, run.settings, run.resolved), parts)
