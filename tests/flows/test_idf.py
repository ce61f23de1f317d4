from math import log
from pathlib import Path

from pytest import approx

REFERENCE = ["A good film, a GOOD cast.", "The film was unbelievably dull.", "", "No news."]


def idf(ask, view, term):
    column = view.removeprefix("class_").removesuffix("s")
    ((value,),) = ask(f"select distinct idf from {view} where {column} = '{term}'")
    return value


def test_an_unknown_vocabulary_gets_the_corpuss_own_idf_and_the_command(audit, ask, corpus, tiny_model):
    result = audit(corpus(["good good film", "dull film", "the film", ""]), "--explainer=gradcam")
    assert f"saliency idf --model {tiny_model}" in result.err
    assert ask("select idf_source from runs") == [("tokens: corpus, words: wikipedia",)]
    assert (idf(ask, "class_tokens", "good"), idf(ask, "class_tokens", "film")) == (approx(log(4 / 2)), 0)
    assert idf(ask, "class_words", "the") < 0.2 < idf(ask, "class_words", "film") < idf(ask, "class_words", "dull")
    audit("corpus.jsonl", "--idf=corpus", "--explainer=gradcam")
    assert ask("select idf_source from runs") == [("corpus",)]
    assert idf(ask, "class_words", "the") == approx(log(4 / 2))


def test_a_counted_table_is_found_again_with_no_new_explaining(audit, ask, corpus, saliency, tiny_model):
    audit(corpus(["unbelievably good film, awful"]), "--explainer=gradcam")
    counted = saliency("idf", corpus(REFERENCE, "reference.jsonl"), "--model", tiny_model, "--workers=0")
    assert "Counted 3 texts" in counted.out and "will use it" in counted.out and "Left out 1 row" in counted.err
    assert "Explaining" not in audit("corpus.jsonl", "--explainer=gradcam").err
    assert ask("select idf_source from runs") == [("reference.jsonl",)]
    assert [idf(ask, "class_words", word) for word in ("film", "good", "awful")] == approx([log(4 / 3), log(2), log(4)])
    assert idf(ask, "class_tokens", "##ievably") == approx(log(2))


def test_a_table_in_a_file_is_copied_into_the_store(audit, ask, corpus, saliency, tiny_model, tiny_models):
    reference = corpus(["good film"] * 5, "reference.jsonl")
    saliency("idf", reference, "--model", tiny_model, "--workers=0", "--articles=3", "--out=counts.parquet")
    audit(corpus(["good news"]), "--idf=counts.parquet", "--explainer=gradcam")
    refused = saliency("audit", "corpus.jsonl", "--model", tiny_models("roberta"), "--idf=counts.parquet")
    assert refused.status == 2 and "no counts for this model's vocabulary" in refused.err
    Path("counts.parquet").unlink()
    assert (idf(ask, "class_words", "good"), idf(ask, "class_words", "news")) == (0, approx(log(4)))


def test_out_never_overwrites_another_kind_of_file(corpus, saliency, tiny_model):
    result = saliency("idf", name := corpus(REFERENCE), "--model", tiny_model, "--out", name)
    assert result.status == 2 and "would overwrite" in result.err
