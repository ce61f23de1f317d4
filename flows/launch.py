"""Before an audit: check its input, and start its workers. This needs no Prefect, and so can overlap its start."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.alerts.checks import check_alerts
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.audit.checks import about_unredacted_runs, check_files, check_model, count_gpus
from saliency_ops.tasks.audit.nodes import Setup, check_cluster
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.audit.work import new_pool
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.pool.submission import is_remote
from saliency_ops.tasks.runtime import Notices, turn_off_telemetry
from saliency_ops.tasks.settings import AuditSettings, Window
from saliency_ops.tasks.store import Store, create_store, paths


@dataclass
class Launch:
    """What all the windows of one command share."""

    store: Store
    resolved: Resolved
    corpus: Corpus  # of the first window that has data
    pool: Pool
    notices: Notices
    started_at: datetime  # before the files of `corpus` were listed

    def open_store(self, settings: AuditSettings) -> None:
        """The first write. A cluster's nodes must all see the store, and their hardware settles the precision."""
        create_store(self.store)
        self.notices.give(about_unredacted_runs(self.store, settings))
        if settings.address:
            self.resolved = check_cluster(self.pool.shape, self.store, self.resolved, settings.precision)


def check(settings: AuditSettings, windows: Sequence[Window], notices: Notices) -> tuple[Resolved, Corpus]:
    corpus = _checked_corpus(settings, windows)
    return _checked_model(settings, windows, corpus, notices), corpus


@contextmanager
def launched(settings: AuditSettings, windows: Sequence[Window] = ()) -> Iterator[Launch]:
    turn_off_telemetry()
    if is_remote(settings):
        raise InputError("A flow cannot go through Ray's Jobs API. Run it on a node, with the address auto.")
    started_at = datetime.now(UTC)
    corpus, store, notices = _checked_corpus(settings, windows), Store.at(settings.store), Notices()
    if settings.address or settings.workers == 0 or _may_hold(store, corpus):
        # The store may hold this audit already, so the pool starts nothing before its first job.
        resolved = _checked_model(settings, windows, corpus, notices)
        with new_pool(settings, resolved.gpu_count) as pool:
            yield Launch(store, resolved, corpus, pool, notices, started_at)
    else:
        # Workers are sure to be needed. They import while the model is checked, and load while Prefect starts.
        with new_pool(settings, count_gpus(settings)) as pool:
            pool.warm_up()
            resolved = _checked_model(settings, windows, corpus, notices)
            pool.load_ahead(Setup.foreseen(resolved))
            yield Launch(store, resolved, corpus, pool, notices, started_at)


def _may_hold(store: Store, corpus: Corpus) -> bool:
    """False for a new store, and for a window that none of its series has begun, as on each night of a schedule."""
    if not (store.exists() and corpus.window):
        return store.exists()
    return any(paths.is_member_at(path, corpus.window.start) for path in store.list(paths.SERIES))


def _checked_corpus(settings: AuditSettings, windows: Sequence[Window]) -> Corpus:
    parse_rules(settings)
    return check_files(settings, windows)


def _checked_model(settings: AuditSettings, windows: Sequence[Window], corpus: Corpus, notices: Notices) -> Resolved:
    resolved = check_model(settings, corpus, notices)
    check_alerts(settings, resolved, is_one_run=not windows)
    return resolved
