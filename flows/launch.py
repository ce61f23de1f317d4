"""Before an audit: check its input, and start its workers. This needs no Prefect, and so can overlap its start."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from saliency_ops.basics.errors import InputError
from saliency_ops.tasks.alerts.checks import check_alerts
from saliency_ops.tasks.alerts.specs import parse_rules
from saliency_ops.tasks.audit.checks import check_audit
from saliency_ops.tasks.audit.nodes import check_cluster
from saliency_ops.tasks.audit.resolved import Resolved
from saliency_ops.tasks.audit.work import new_pool
from saliency_ops.tasks.corpus.corpus import Corpus
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.pool.submission import is_remote
from saliency_ops.tasks.runtime import Notices, turn_off_telemetry
from saliency_ops.tasks.settings import AuditSettings, Window
from saliency_ops.tasks.store import Store, create_store


@dataclass
class Launch:
    """What all the windows of one command share."""

    store: Store
    resolved: Resolved
    corpus: Corpus  # of the first window that has data
    pool: Pool
    notices: Notices = field(default_factory=Notices)

    def open_store(self, settings: AuditSettings) -> None:
        """The first write. A cluster's nodes must all see the store, and their hardware settles the precision."""
        create_store(self.store)
        if settings.address:
            self.resolved = check_cluster(self.pool.shape, self.store, self.resolved, settings.precision)


def check(settings: AuditSettings, windows: Sequence[Window] = ()) -> tuple[Resolved, Corpus]:
    parse_rules(settings)
    resolved, corpus = check_audit(settings, windows)
    check_alerts(settings, resolved, is_one_run=not windows)
    return resolved, corpus


@contextmanager
def launched(settings: AuditSettings, windows: Sequence[Window] = ()) -> Iterator[Launch]:
    turn_off_telemetry()
    if is_remote(settings):
        raise InputError("A flow cannot go through Ray's Jobs API. Run it on a node, with the address auto.")
    resolved, corpus = check(settings, windows)
    with new_pool(settings, resolved.gpu_count) as pool:
        if not settings.address and settings.workers != 0:
            pool.warm_up()
        yield Launch(Store.at(settings.store), resolved, corpus, pool)
