"""A seeded random sample of texts: from Wikipedia on the Hub, or from any corpus."""

import random
from collections.abc import Iterable, Iterator
from itertools import islice

from saliency_ops.basics.errors import InputError, first_line

WIKIPEDIA = "wikimedia/wikipedia"
# English Wikipedia is 12 GB. Its blocks of rows are read in random order, until they hold this many times the sample.
_POOL_FACTOR = 10


def hub_articles(dump: str, count: int, seed: int, repository: str = WIKIPEDIA) -> Iterator[str]:
    import datasets

    datasets.disable_progress_bars()
    try:
        articles = datasets.load_dataset(repository, dump, split="train", streaming=True)
        for article in islice(articles.reshard().shuffle(seed=seed, buffer_size=1), count * _POOL_FACTOR):
            yield article["text"]
    except Exception as error:  # datasets passes on the errors of several HTTP and file libraries
        raise InputError(
            f"The dump {dump} of {repository} could not be read from the Hugging Face Hub ({first_line(error)[:160]})."
            " Check its name and the connection, or give a corpus of your own."
        ) from error


def sample_texts(texts: Iterable[str], count: int, seed: int) -> list[str]:
    """Every text has the same chance, and only the sample is held in memory."""
    generator, sample = random.Random(seed), list[str]()
    for seen, text in enumerate(texts):
        if seen < count:
            sample.append(text)
        elif (slot := generator.randrange(seen + 1)) < count:
            sample[slot] = text
    return sample
