import gzip
import json
import re
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from tokenizers import Tokenizer, models
from transformers import PreTrainedTokenizerFast

from saliency_ops import InputError
from saliency_ops.models.locating import locate
from saliency_ops.models.processor import load_tokenizer
from saliency_ops.tasks.idf import counting
from saliency_ops.tasks.idf.articles import hub_articles, sample_texts
from saliency_ops.tasks.idf.choice import choose_idf, store_frequencies
from saliency_ops.tasks.idf.tables import (
    SCHEMA,
    SHIPPED,
    WORDS,
    About,
    check_table,
    read_counts,
    vocabulary_id,
    write_table,
)
from saliency_ops.tasks.store import Store, open_run
from support.stores import document, write_run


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


@pytest.mark.slow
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


def table_of(path, counts, is_old):
    table = pa.table([[WORDS] * len(counts), list(counts), list(counts.values())], schema=SCHEMA)
    about = {"source": "mine", "doc_count": 100, "vocabularies": ["tiny"]}
    if is_old:  # as it was written before words had a version
        pq.write_table(table.replace_schema_metadata({"saliency_ops": json.dumps(about)}), path)
    else:
        write_table(path, table, About(**about))
    return str(path)


COUNTS = {"film": 9, "好": 50, "อาหารอร่อย": 1}


@pytest.mark.parametrize(
    ("table", "texts", "source", "expected"),
    [
        ("wikipedia", ["电影 好看", "电影 差"], "corpus", {"电影": 2, "好看": 1, "差": 1}),
        ("wikipedia", ["фильм хорош"], "corpus", {"фильм": 1, "хорош": 1}),
        ("wikipedia", ["une très bonne soirée"], "corpus", dict.fromkeys(["une", "très", "bonne", "soirée"], 1)),
        ("old", ["电影 好", "电影 film"], "tokens: mine, words: corpus", {"电影": 2, "好": 1, "film": 1}),
        ("old", ["film", "film 好"], "mine", {"film": 9}),
        ("new", ["电影 好看", "电影 差"], "mine", COUNTS),
    ],
)
def test_words_are_not_weighed_by_counts_of_another_rule_or_script(tmp_path, capsys, table, texts, source, expected):
    documents = [document(text, "a", [1] * len(text.split())) for text in texts]
    store = Store.at(write_run(tmp_path / "store", documents))
    asked = table if table == "wikipedia" else table_of(tmp_path / "idf.parquet", COUNTS, is_old=table == "old")
    choice, _ = choose_idf(asked, "tiny", "model")
    with open_run(store, "run") as views:
        stored = store_frequencies(store, views, "word", choice, has_unspaced_text=True)
    assert {row["term"]: row["doc_count"] for row in store.read_table(stored.path).to_pylist()} == expected
    is_own = source.endswith("corpus")
    assert (choice.source_given(stored), stored.is_own, stored.doc_count) == (
        source,
        is_own,
        len(texts) if is_own else 100,
    )
    assert ("own IDF" in capsys.readouterr().err) == is_own


def test_words_that_a_token_joins_are_counted_too(tmp_path, monkeypatch):
    pieces = [(piece, -1.0) for piece in ("<unk>", "电影", "非常好", "非常", "看", "差")]
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=Tokenizer(models.Unigram(pieces, 0)), unk_token="<unk>")
    monkeypatch.setattr(counting, "load_tokenizer", lambda _: tokenizer)
    counting.plan_counts(["电影非常好看", "非常差"], tmp_path)
    counting.CountWorker({"tiny": None}).count(tmp_path / "texts/0.parquet", tmp_path / "counts/0.parquet")
    rows = counting.total_counts(tmp_path, 2).to_pylist()
    words = {row["term"]: row["doc_count"] for row in rows if row["vocabulary"] == WORDS}
    assert words == {"电影": 1, "非常": 2, "好看": 1, "非常好看": 1, "差": 1}
