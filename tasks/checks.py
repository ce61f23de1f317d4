"""All that can be wrong with an audit's input, found before any worker is started or anything is written."""

import re
from collections.abc import Sequence
from datetime import datetime
from functools import partial

from saliency_ops.errors import InputError
from saliency_ops.tasks.alerts.checks import check_alerts
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.checked import Checked
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.corpus.places import fixed_folder
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.idf.tables import check_table
from saliency_ops.tasks.pool.nodes import Shape
from saliency_ops.tasks.pool.submission import check_portable, is_remote
from saliency_ops.tasks.processes import uncollected
from saliency_ops.tasks.settings import AuditSettings, ScheduleSettings, Working
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.terminal import notice, waiting
from saliency_ops.tasks.windows import NoData, Window


def check_placement(settings: Working) -> None:
    if settings.address and settings.workers == 0:
        raise InputError("--workers 0 works in this process, and --address on a cluster. Pass one of them.")
    if settings.address and not re.fullmatch(r"auto|https?://.+|[^/]+:\d{1,5}", settings.address):
        raise InputError(
            f"--address cannot be {settings.address!r}. Write auto or HOST:PORT on a node of the cluster, or"
            " http://HOST:8265 for its Jobs API."
        )


def check_audit(settings: AuditSettings, windows: Sequence[Window] = ()) -> Checked:
    """Of several windows, the first that has files stands for all."""
    check_placement(settings)
    store = Store.at(settings.store)
    store.check_writable()
    corpus = _first_corpus(settings, store, windows)
    if not windows:
        corpus.check_readable()
    if settings.idf not in ("wikipedia", "corpus"):
        check_table(settings.idf)
    if settings.metric and not settings.games:
        raise InputError("The metrics use the games' sample, and --games 0 leaves it empty. Try --metrics-only.")
    if settings.metrics_only and not settings.metric:
        raise InputError("--metrics-only needs a --metric. To measure nothing, pass --games 0.")
    settings.choices()
    parse_rules(settings)
    with waiting("Loading the model"), uncollected():
        from saliency_ops.tasks.resolve import resolve  # only now torch, so that a mistyped file is reported at once

        checked, notices = resolve(settings, corpus, partial(_first_corpus, settings, store, windows))
    check_alerts(settings, checked, is_one_run=not windows)
    if not settings.address:
        Shape.on_this_machine(settings, checked.gpu_count)
    for message in notices:
        notice(message)
    return checked


def check_schedule(settings: ScheduleSettings, now: datetime, is_deployed: bool) -> None:
    """What can be known before any window has data. A run that starts elsewhere has other files."""
    check_placement(settings)
    if settings.date or settings.limit or settings.sample:
        raise InputError("A schedule audits each window whole. Leave out date, limit and sample.")
    if not settings.corpus:
        raise InputError("The key corpus is required, with {date} in its path or with the key timestamp.")
    settings.backfill(now).windows()
    parse_rules(settings)
    settings.choices()
    if is_deployed or is_remote(settings):
        check_portable(settings, "where the runs start")
        return
    Store.at(settings.store).check_writable()
    for pattern in settings.corpus:
        fixed_folder(pattern)
    with waiting("Finding the model"):
        from saliency_ops.explainers.specs import split_spec
        from saliency_ops.metrics.registry import parse_metric

        for text in settings.explainer:
            split_spec(text)
        for text in settings.metric:
            parse_metric(text)
        settings.source()


def _first_corpus(
    settings: AuditSettings, store: Store, windows: Sequence[Window], classes: Sequence[str] = ()
) -> Corpus:
    if not windows:
        return open_corpus(settings, str(store), classes)
    errors = []
    for window in windows:
        try:
            return open_corpus(settings.of_window(window), str(store), classes)
        except InputError as error:
            errors.append(error)
    raise next((error for error in errors if not isinstance(error, NoData)), errors[-1])
