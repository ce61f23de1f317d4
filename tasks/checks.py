"""All that can be wrong with an audit's input, found before anything is started or written."""

from saliency_ops.errors import InputError
from saliency_ops.tasks.checked import LABEL, Checked
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.idf.tables import check_table
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store.layout import Store
from saliency_ops.tasks.terminal import notice, waiting


def check_audit(settings: AuditSettings) -> Checked:
    store = Store.at(settings.store)
    store.check_writable()
    corpus = open_corpus(settings, store.root)
    corpus.check_readable()
    if settings.idf not in ("wikipedia", "corpus"):
        check_table(settings.idf)
    if LABEL in settings.target and not corpus.has_labels:
        raise InputError("Explaining the gold label needs labels. Name their column with --label, or set --target.")
    if settings.metric and not settings.games:
        raise InputError("The metrics use the games' sample, and --games 0 leaves it empty. Try --metrics-only.")
    if settings.metrics_only and not settings.metric:
        raise InputError("--metrics-only needs a --metric. To measure nothing, pass --games 0.")
    settings.choices()
    with waiting("Loading the model"):
        from saliency_ops.tasks.resolve import resolve  # only now torch, so that a mistyped file is reported at once

        checked, notices = resolve(settings, corpus)
    for message in corpus.notices + notices:
        notice(message)
    return checked
