"""Count in how many texts each word and each of a model's tokens occurs, over a seeded sample of Wikipedia or of a
corpus. Audits weight their class aggregates by the inverse.
"""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from saliency_ops.basics.errors import InputError
from saliency_ops.flows.options import add_options, read_settings
from saliency_ops.tasks.runtime import counted, notice, printable, waiting
from saliency_ops.tasks.settings import IdfSettings


def configure(parser: ArgumentParser) -> None:
    add_options(parser, IdfSettings)


def run(arguments: Namespace) -> None:
    from saliency_ops.flows.embedded import prefect_api
    from saliency_ops.tasks.corpus.reading import open_corpus
    from saliency_ops.tasks.idf.choice import default_table
    from saliency_ops.tasks.idf.tables import check_table, vocabulary_id

    settings = read_settings(arguments, IdfSettings)
    if settings.out and Path(settings.out).exists():
        try:
            check_table(settings.out)
        except InputError:
            raise InputError(f"--out would overwrite {settings.out}, which is not an earlier table.") from None
    if settings.corpus:
        corpus = open_corpus(settings.reading())
        if corpus.columns.image:
            raise InputError("The corpus holds images, which have no words to count.")
        for message in corpus.notices:
            notice(message)
    with waiting("Loading the tokenizers"):
        from saliency_ops.models.locating import locate
        from saliency_ops.models.processor import load_tokenizer

        sources = [locate(name, needs_weights=False) for name in settings.model]
        vocabularies = {vocabulary_id(load_tokenizer(source)): source for source in sources}
    with prefect_api():
        from saliency_ops.flows.idf import count_frequencies

        path = count_frequencies(settings, vocabularies)
    is_default = all(default_table(vocabulary) == path for vocabulary in vocabularies)
    use = "Audits with this vocabulary will use it." if is_default else f"Use it with: --idf {shlex.quote(str(path))}"
    print(printable(f"Counted {counted(check_table(path).doc_count, 'text')} into {path}"), printable(use), sep="\n")
