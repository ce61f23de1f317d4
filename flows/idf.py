"""Count document frequencies: sample the texts, count shards of them on the workers, add the counts up."""

from collections.abc import Iterator
from pathlib import Path

from prefect import flow

from saliency_ops.basics.cache import cache_folder
from saliency_ops.basics.errors import InputError
from saliency_ops.flows.steps import step
from saliency_ops.models.source import Source
from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.idf.articles import hub_articles, sample_texts
from saliency_ops.tasks.idf.counting import plan_counts, total_counts
from saliency_ops.tasks.idf.tables import WORDS, About, write_table
from saliency_ops.tasks.pool.jobs import Job
from saliency_ops.tasks.pool.pool import Pool
from saliency_ops.tasks.runtime import counted, notice, short_hash, waiting
from saliency_ops.tasks.runtime.janitor import scratch_folder
from saliency_ops.tasks.settings import IdfSettings, Working


@flow(name="saliency-idf", persist_result=False)
def count_frequencies(settings: IdfSettings, vocabularies: dict[str, Source]) -> Path:
    """Returns the table's path."""
    with scratch_folder("saliency-idf-") as scratch:
        jobs = step(sample_articles)(settings, scratch.folder)
        with Pool("saliency_ops.tasks.idf.counting:CountWorker", Working(workers=settings.workers)) as pool:
            step(pool.run, "count")("Counting", vocabularies, jobs)
        return step(save_table)(settings, [WORDS, *vocabularies], scratch.folder, sum(job.doc_count for job in jobs))


def sample_articles(settings: IdfSettings, scratch: Path) -> list[Job]:
    skipped = 0

    def corpus_texts() -> Iterator[str]:
        nonlocal skipped
        for document in open_corpus(settings.reading()).documents():
            if document.reason:
                skipped += 1
            elif document.text:
                yield "\n".join(filter(None, [document.text, document.text_pair]))

    with waiting("Drawing the sample"):
        pool = corpus_texts() if settings.corpus else hub_articles(settings.wikipedia, settings.articles, settings.seed)
        texts = sample_texts(pool, settings.articles, settings.seed)
    if skipped:
        notice(f"Left out {counted(skipped, 'row')} with no readable text; `saliency inspect` says why.")
    if not texts:
        raise InputError("The corpus has no readable text to count.")
    return plan_counts(texts, scratch)


def save_table(settings: IdfSettings, vocabularies: list[str], scratch: Path, text_count: int) -> Path:
    source = settings.name or ", ".join(Path(each).name for each in settings.corpus) or "wikipedia"
    about = About(source=source, doc_count=text_count, vocabularies=vocabularies)
    path = Path(settings.out or cache_folder() / "idf" / f"{short_hash(source, vocabularies)}.parquet")
    write_table(path, total_counts(scratch, text_count), about)
    return path
