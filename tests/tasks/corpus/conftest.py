import pytest

from saliency_ops.tasks.corpus.reading import open_corpus
from saliency_ops.tasks.settings import Reading


@pytest.fixture
def read(tmp_path):
    def documents(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(open_corpus(Reading(corpus=str(tmp_path / name), **options)).documents())

    return documents
