import gzip
import json
import re
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from saliency_ops import InputError
from saliency_ops.models.checkpoint import load_tokenizer
from saliency_ops.models.source import locate
from saliency_ops.tasks.idf.articles import hub_articles, sample_texts
from saliency_ops.tasks.idf.tables import SHIPPED, WORDS, check_table, read_counts, vocabulary_id


def test_a_sample_is_seeded_and_gives_every_text_the_same_chance():
    assert sample_texts("abcdefghij", 3, seed=1) == sample_texts("abcdefghij", 3, seed=1)
    assert sample_texts("ab", 3, seed=1) == ["a", "b"]
    drawn = Counter(text for seed in range(2000) for text in sample_texts("abcdefghij", 3, seed))
    assert len(drawn) == 10 and all(abs(count - 600) < 80 for count in drawn.values())  # four deviations


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """Laid out as wikimedia/wikipedia is: a folder of Parquet files for each dump."""
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path / "cache")
    (dump := tmp_path / "wikipedia" / "20231101.en").mkdir(parents=True)
    files = "[{split: train, path: 20231101.en/train-*}]"
    (dump.parent / "README.md").write_text(f"---\nconfigs:\n- config_name: 20231101.en\n  data_files: {files}\n---\n")
    for file in range(4):
        texts = [f"{file} {row}" for row in range(250)]
        pq.write_table(pa.table({"id": texts, "text": texts}), dump / f"train-{file}.parquet", row_group_size=10)
    return str(dump.parent)


def test_wikipedia_is_drawn_from_all_over_the_dump_without_reading_it_all(repository):
    articles = list(hub_articles("20231101.en", 30, 0, repository))
    assert len(set(articles)) == len(articles) == 300
    assert {text.split()[0] for text in articles} == set("0123")
    assert max(int(text.split()[1]) for text in articles) > 200
    assert articles == list(hub_articles("20231101.en", 30, 0, repository))
    assert set(articles) != set(hub_articles("20231101.en", 30, 1, repository))


def test_an_unknown_dump_is_named(repository):
    with pytest.raises(InputError, match=r"dump 1999\.xx"):
        list(hub_articles("1999.xx", 30, 0, repository))


@pytest.mark.parametrize(
    ("name", "the"),
    [
        ("distilbert/distilbert-base-uncased-finetuned-sst-2-english", "the"),
        ("google-bert/bert-base-cased", "The"),
        ("FacebookAI/roberta-base", "Ġthe"),
    ],
)
def test_the_shipped_table_serves_the_common_vocabularies(name, the):
    counts = read_counts(SHIPPED, vocabulary_id(load_tokenizer(locate(name, needs_weights=False)))).to_pydict()
    assert counts["doc_count"][counts["term"].index(the)] > check_table(SHIPPED).doc_count / 2


def test_the_shipped_counts_are_those_of_the_articles(shared):
    with gzip.open(shared / "data/wikipedia/articles.jsonl.gz") as file:
        texts = [json.loads(line)["text"].lower() for line in file]
    counts = dict(zip(*read_counts(SHIPPED, WORDS).to_pydict().values(), strict=True))
    assert check_table(SHIPPED).doc_count == len(texts)
    for word in ("wonderful", "awful", "thursday"):
        pattern = re.compile(rf"\b{word}\b(?!['’]\w)")
        assert counts[word] == sum(word in text and bool(pattern.search(text)) for text in texts)
