"""All that can be wrong with an audit's input, found before any work is done or anything is written."""

import os
from collections.abc import Sequence
from datetime import datetime

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.formats.registry import check_format
from saliency_ops.tasks.corpus.labels import split_label_map
from saliency_ops.tasks.corpus.places import fixed_folder
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.corpus.redaction import stored_label
from saliency_ops.tasks.idf.tables import check_table
from saliency_ops.tasks.pool.nodes import Shape
from saliency_ops.tasks.pool.submission import check_portable, is_remote
from saliency_ops.tasks.runtime import Notices, counted, waiting
from saliency_ops.tasks.runtime.processes import environment, uncollected
from saliency_ops.tasks.settings import AuditSettings, NoData, ScheduleSettings, Window
from saliency_ops.tasks.settings.redacting import as_plain_text
from saliency_ops.tasks.store import Store, newest_manifests
from saliency_ops.tasks.store.pseudonyms import check_key


def check_files(settings: AuditSettings, windows: Sequence[Window] = ()) -> Corpus:
    """It needs no torch, so a mistyped file is reported at once. The first window that has files stands for all."""
    settings.check_placement()
    store = Store.at(settings.store)
    store.check_writable()
    if not getattr(settings, "dry_run", False):
        store.backend.check_first_writer_wins()
    check_key(store)
    with (hidden := settings.for_messages()).redacting_errors():
        corpus = _first_corpus(settings, store, windows)
        if not windows:
            corpus.check_readable()
    corpus.notices[:] = map(hidden, corpus.notices)
    if settings.idf not in ("wikipedia", "corpus"):
        check_table(settings.idf)
    _check_redaction(settings)
    if settings.redactor() and corpus.columns.image:
        raise InputError("--redact hides details in texts, and cannot hide any in images. The store would hold them.")
    settings.check_metrics()
    settings.choices()
    return corpus


def count_gpus(settings: AuditSettings) -> int:
    """Those that this machine's workers will use. It needs torch, but not transformers or the model."""
    # The check will share the cores with those workers, and OpenMP's threads must not spin on them while they wait.
    policy = {"OMP_WAIT_POLICY": os.environ.get("OMP_WAIT_POLICY", "PASSIVE")}
    with waiting("Loading the model"), uncollected(), environment(policy):
        from saliency_ops.engine.hardware import workers_hardware

    return workers_hardware(settings.precision, settings.gpus_per_worker).gpu_count


def check_model(settings: AuditSettings, corpus: Corpus, notices: Notices) -> Resolved:
    with waiting("Loading the model"):
        with uncollected():
            from saliency_ops.tasks.audit.resolve import resolve

        resolved, messages = resolve(settings, corpus)
    if not settings.address:
        Shape.on_this_machine(settings, resolved.gpu_count)
    notices.give(messages)
    return resolved


def check_schedule(settings: ScheduleSettings, now: datetime, is_deployed: bool) -> None:
    """What can be known before any window has data. A run that starts elsewhere has other files."""
    settings.check_placement()
    if settings.date or settings.limit or settings.sample:
        raise InputError("A schedule audits each window whole. Leave out date, limit and sample.")
    if not settings.corpus:
        raise InputError("The key corpus is required, with {date} in its path or with the key timestamp.")
    settings.backfill(now).windows()
    check_format(settings.input_format)
    _check_redaction(settings)
    settings.choices()
    if is_deployed or is_remote(settings):
        check_portable(settings, "where the runs start")
        return
    (store := Store.at(settings.store)).check_writable()
    store.backend.check_first_writer_wins()
    check_key(store)
    for pattern in settings.corpus:
        fixed_folder(pattern)
    with waiting("Finding the model"):
        from saliency_ops.evaluation.metrics.registry import parse_metric
        from saliency_ops.explainers.specs import split_spec

        for text in settings.explainer:
            split_spec(text)
        for text in settings.metric:
            parse_metric(text)
        settings.source()


def about_unredacted_runs(store: Store, settings: AuditSettings) -> list[str]:
    """Redacting a corpus again takes nothing away from the runs that read it before."""
    if not settings.redactor():
        return []
    asked = {*settings.redact, *settings.recordable().redact_pattern}
    runs = [each.run.settings for each in newest_manifests(store).values() if not each.is_retired]
    if count := sum(not asked <= {*each.get("redact", ()), *each.get("redact_pattern", ())} for each in runs):
        return [f"The store also holds {counted(count, 'run')} with less redaction. `saliency prune` removes runs."]
    return []


def _check_redaction(settings: AuditSettings) -> None:
    """Cues and --label-map are stored, and are looked for in the stored texts and labels."""
    redactor = settings.redactor()
    for label in split_label_map(settings.label_map) if redactor else ():
        if (stored := stored_label(redactor, label)) != label:
            raise InputError(f"--label-map spells out what --redact hides. Name its placeholder, as in {stored!r}.")
    for flag, cues in ("--suspect", settings.suspect), ("--accept", settings.accept):
        for cue in map(as_plain_text, cues):
            if (stored := redactor(cue)) != cue:
                raise InputError(f"{flag} spells out what --redact hides. Name its placeholder, as in {stored!r}.")


def _first_corpus(settings: AuditSettings, store: Store, windows: Sequence[Window]) -> Corpus:
    if not windows:
        return open_corpus(settings, str(store))
    errors = []
    for window in windows:
        try:
            return open_corpus(settings.of_window(window), str(store))
        except InputError as error:
            errors.append(error)
    raise next((error for error in errors if not isinstance(error, NoData)), errors[-1])
