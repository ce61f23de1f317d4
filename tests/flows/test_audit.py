"""Whole audits, with the work done in this process."""

import shlex
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from pytest import approx
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from saliency_ops import Explainer
from saliency_ops.engine import hardware
from saliency_ops.tasks.audit import worker
from saliency_ops.tasks.audit.stages import sums
from saliency_ops.tasks.store import Store
from support.tiny import CLASSES, REVIEWS, reviews

TEXTS = reviews()[:12]
SCORES = "select row_index, explainer, target, position, score from token_scores order by 1, 2, 3, 4"
STEPS = "select * exclude (run_id, probability) from game_steps order by all"


def files(pattern="**/*.*"):
    return {path: path.stat().st_mtime_ns for path in Path("saliency-store").glob(pattern)}


def same_scores(ours, theirs):
    return [row[:-1] for row in ours] == [row[:-1] for row in theirs] and np.allclose(
        [row[-1] for row in ours], [row[-1] for row in theirs], atol=1e-4
    )


def test_the_store_holds_the_models_own_logits_and_the_librarys_scores(audit, ask, corpus, tiny_model):
    audit(corpus(TEXTS), "--shard-size=5")
    model = AutoModelForSequenceClassification.from_pretrained(tiny_model)
    tokenizer = AutoTokenizer.from_pretrained(tiny_model)
    documents = ask("select text, logits, predicted, probability, token_count from documents order by row_index")
    for text, stored in zip(TEXTS, documents, strict=True):
        with torch.no_grad():
            logits = model(**(inputs := tokenizer(text, return_tensors="pt"))).logits[0]
        prediction = CLASSES[logits.argmax()], approx(logits.softmax(0).max().item(), abs=1e-4)
        assert stored == (text, approx(logits.tolist(), abs=1e-4), *prediction, inputs["input_ids"].shape[1])
    specs = [spec for (spec,) in ask("select distinct explainer from token_scores order by 1")]
    assert [spec.partition("=")[0] for spec in specs] == ["decoded-gradcam:layer", "gates"]
    expected = [
        (row, spec, each.predicted, position, score)
        for row, each in enumerate(Explainer(tiny_model, specs, "fp32").explain(TEXTS))
        for spec in specs
        for position, score in enumerate(each.scores[spec])
    ]
    assert same_scores(ask(SCORES), expected)


def test_a_stored_step_is_the_model_with_the_top_tokens_hidden(audit, ask, corpus, tiny_model):
    audit(corpus(TEXTS[:3]), "--games=all", "--explainer=gates")
    model = AutoModelForSequenceClassification.from_pretrained(tiny_model)
    steps = ask("select row_index, target, game, probability from game_steps where method = 'gates' and fraction = 0.3")
    assert len(steps) == 3 * 2
    for row, target, game, probability in steps:
        tokens = f"from token_scores where row_index = {row}"
        ids = torch.tensor([[token_id for (token_id,) in ask(f"select token_id {tokens} order by position")]])
        order = [each for (each,) in ask(f"select position {tokens} and not is_special order by score desc, position")]
        count, mask = 3 * len(order) // 10, torch.ones_like(ids)
        mask[0, order[:count] if game == "hiding" else order[count:]] = 0
        with torch.no_grad():
            expected = model(input_ids=ids, attention_mask=mask).logits[0].softmax(0)[CLASSES.index(target)]
        assert probability == approx(expected.item(), abs=1e-4)


def test_every_row_ends_in_documents(audit, ask, corpus):
    rows = ["good", "", " ", None, "\u200b", "good " * 600 + "awful", "This is[SEP]a foo 雲 Unbelievably\nbad 👍🏽"]
    with Path(corpus(rows)).open("a") as file:
        file.write("\n{broken\n")
    result = audit("corpus.jsonl", "--games=all", "--max-length=32", "--shard-size=2", summary=True)
    assert ask("select status, reason is not null, is_truncated from documents order by row_index") == [
        ("ok", False, False),
        *[("skipped", True, None)] * 4,
        ("ok", False, True),
        ("ok", False, False),
        ("skipped", True, None),
    ]
    assert "3 of 8 rows explained; 5 skipped, 0 failed, 1 cut at 32 tokens" in result.out
    assert "corpus.jsonl, line 8" in result.out
    assert ask("select distinct row_index from game_steps order by 1") == [(0,), (5,), (6,)]
    words = ask(
        "select word, char_start, char_end from word_scores where row_index = 6 and method = 'gates' order by 2"
    )
    assert [word for word, *_ in words] == [
        "this",
        "is",
        "[",
        "sep",
        "]",
        "a",
        "foo",
        "雲",
        "unbelievably",
        "bad",
        "👍🏽",
    ]
    assert all(rows[6][start:end].lower() == word for word, start, end in words)


def test_a_corpus_in_which_the_tokenizer_finds_nothing_says_so(audit, ask, corpus):
    assert "0 of 2 rows explained" in audit(corpus(["\u200b", None]), "--games=5", summary=True).out
    assert ask("select count(*) from documents") == [(2,)]


def test_a_files_own_class_names_overrule_the_order_of_the_models(audit, ask):
    from datasets import ClassLabel, Dataset

    rows = Dataset.from_dict({"text": ["good", "bad"], "label": [0, 1]})
    rows.cast_column("label", ClassLabel(names=["Positive", "Negative"])).to_parquet("named.parquet")
    audit("named.parquet", "--explainer=gradcam")
    assert ask("select label from documents order by row_index") == [("positive",), ("negative",)]


def test_a_damaged_file_is_named_with_the_command_that_mends_it(audit, ask, corpus, saliency):
    audit(corpus(TEXTS[:2]), "--explainer=gradcam")
    scores = ask(SCORES)
    for pattern in ("manifests/*/*", "runs/*/results/*/scores/*"):
        path = max(files(pattern))
        path.write_bytes(path.read_bytes()[:50])
        assert path.name in (error := saliency("query", SCORES).err) and "saliency verify" in error
        with pytest.raises(AssertionError, match=f"{path.name} is damaged"):
            audit("corpus.jsonl", "--explainer=gradcam")
        assert saliency("verify", "--workers=0").status == 0
        assert same_scores(ask(SCORES), scores)


def test_scores_that_are_not_finite_fail_their_document_alone(audit, ask, corpus, monkeypatch):
    def overflowing(model, examples, specs, *rest):
        results = explain(model, examples, specs, *rest)
        for example, result in zip(examples, results, strict=True):
            for spec, scores in result.scores.items():
                scores[1] = np.nan if len(example) == 3 and spec.name == "gates" else scores[1]
        return results

    explain = worker.explain
    monkeypatch.setattr(worker, "explain", overflowing)
    assert "1 failed" in audit(corpus(["good", "a dull film"]), "--explainer=gates", "--games=all", summary=True).out
    assert ask("select status, reason from documents order by row_index") == [
        ("failed", "gates: the scores are not finite, even in fp32"),
        ("ok", None),
    ]
    assert ask("select distinct row_index, isfinite(score) from token_scores") == [(1, True)]


def test_the_summary_gives_words_games_and_a_command_that_runs(audit, ask, saliency):
    result = audit(
        REVIEWS, "--limit=20", "--games=6", "--store=my store", "--id=id", "--keep=topic", "--name=trial", summary=True
    )
    ((word,),) = ask(
        "select word from class_words where method = 'gates' and target = 'positive' and rank = 1", "my store"
    )
    assert f"positive  {word}, " in result.out.partition("Top words by gates")[2]
    assert "Top words by random" not in result.out
    for explainer, value in ask("select explainer, value from metrics", "my store"):
        assert any(line.startswith(explainer) and f"{value:.3f}" in line for line in result.out.splitlines())
    assert "column 'label'" in result.err and "20/20 documents" in result.err
    assert word in saliency(*shlex.split(result.out.splitlines()[-1])[1:]).out
    assert ask("select distinct audit, basis, doc_count from metrics", "my store") == [("trial", "accuracy", 6)]
    assert ask("select distinct method from token_scores order by 1", "my store") == [("decoded-gradcam",), ("gates",)]
    assert ask("select doc_id, label, meta from documents where row_index = 0", "my store") == [
        ("r001", "negative", {"topic": "film"})
    ]


@pytest.fixture
def clean(audit_or_copy, corpus):
    """An undisturbed audit in one shard."""
    return audit_or_copy(corpus(TEXTS), "--games=4", "--shard-size=100", store="clean")


def test_the_shard_size_changes_nothing(audit, ask, clean):
    audit("corpus.jsonl", "--games=4", "--shard-size=1")
    assert ask("select run_id from runs") == ask("select run_id from runs", clean)
    assert same_scores(ask(SCORES), ask(SCORES, clean)) and ask(STEPS) == ask(STEPS, clean)


def test_summing_a_few_shards_at_a_time_changes_nothing(audit, ask, corpus, monkeypatch):
    options = corpus([*TEXTS, "", "good good good"]), "--explainer=gradcam", "--explainer=cat", "--shard-size=2"
    audit(*options)
    monkeypatch.setattr(sums, "_TOKENS_AT_ONCE", 40)
    audit(*options, "--store=grouped")
    counted = """
        select explainer, target, token, count(distinct row_index), round(sum(score), 6)
        from token_scores where not is_special group by all order by all"""
    stored = "select explainer, target, token, doc_count, round(score_sum, 6) from class_tokens order by all"
    shares = "select * replace (round(share_sum, 6) as share_sum, round(share_square_sum, 6) as share_square_sum)"
    assert ask(stored, "grouped") == ask(counted) != []
    assert ask(f"{shares} from _class_shares order by all", "grouped") == ask(
        f"{shares} from _class_shares order by all"
    )


def test_the_same_command_again_does_nothing(audit, corpus):
    first, before = audit(name := corpus(TEXTS[:4]), "--games=3", summary=True), files()
    again = audit(name, "--games=3", "--shard-size=2", summary=True)
    assert "Nothing to do" in again.err and again.out == first.out and files() == before


def test_a_failed_audit_shows_nothing_and_resumes_without_redoing_a_shard(audit, ask, clean, monkeypatch):
    def full_disk(store, path, *others, **options):
        if path.endswith("scores/000002.parquet"):
            raise OSError(28, "No space left on device")
        return publish(store, path, *others, **options)

    options, publish = ("corpus.jsonl", "--shard-size=3", "--games=4"), Store.publish_table
    with monkeypatch.context() as patch, pytest.raises(AssertionError, match="No space left"):
        patch.setattr(Store, "publish_table", full_disk)
        audit(*options)
    assert ask("select count(*) from documents") == [(0,)]
    before = files("runs/**/*.parquet")
    assert "Resuming: 2 of 4 shards" in audit(*options).err
    assert before.items() <= files().items()
    assert same_scores(ask(SCORES), ask(SCORES, clean)) and ask(STEPS) == ask(STEPS, clean)


def test_a_run_keeps_its_precision_on_other_hardware_and_says_so(audit, ask, corpus, monkeypatch):
    options = corpus(TEXTS[:2]), "--precision=auto"
    monkeypatch.setattr(hardware, "has_bf16", lambda _: False)
    assert "began in" not in audit(*options, "--explainer=gradcam").err
    monkeypatch.setattr(hardware, "has_bf16", lambda _: True)
    assert "began in fp32 and stays in it" in audit(*options, "--explainer=gates").err
    assert ask("select precision from runs") == [("fp32",)]


def test_an_added_explainer_joins_the_run_and_explains_the_stored_prediction(audit, ask, corpus, tiny_model):
    audit(corpus(TEXTS[:1]), "--explainer=gates", "--games=1")
    (path,) = files("runs/*/documents/*")
    table = pq.read_table(path)
    (other,) = set(CLASSES) - set(table["predicted"].to_pylist())
    (row,) = table.to_pylist()
    pq.write_table(
        pa.Table.from_pylist([row | {"predicted": other, "logits": row["logits"][::-1]}], table.schema), path
    )
    audit("corpus.jsonl", "--explainer=gradcam")
    (expected,) = Explainer(tiny_model, ["gradcam"], "fp32").explain(TEXTS[:1], target=other)
    stored = ask("select target, score from token_scores where method = 'gradcam' order by position")
    assert stored == [(other, approx(score, abs=1e-5)) for score in expected.scores["gradcam"]]
    assert ask("select count(distinct run_id), count(distinct explainer) from class_words") == [(1, 2)]
    assert ask("select distinct explainer from metrics order by 1") == [("gates",), ("random",)]


def test_a_new_game_sample_replaces_the_old_and_none_keeps_it(audit, ask, corpus):
    played = "select distinct row_index from game_steps"
    audit(corpus(TEXTS), "--games=3", "--explainer=gradcam", "--explainer=random:draws=2")
    few = ask(played)
    halfway = "from game_steps where method = 'random' and fraction = 0.5 and game = 'hiding'"
    assert ask(f"select count(distinct probability) {halfway} group by row_index") == [(2,)] * 3
    for games in (6, 0):
        audit("corpus.jsonl", f"--games={games}", "--explainer=gradcam", "--explainer=random:draws=2")
        assert set(few) < set(ask(played))
        assert ask("select count(*) from game_steps") == [(6 * (1 + 2) * 2 * 21,)]


@pytest.mark.slow
def test_other_rows_or_weights_are_another_run_and_a_moved_model_is_not(audit, ask, corpus, tiny_model, tiny_models):
    options = ("--explainer=gradcam:layer=all",)
    audit(corpus(TEXTS[:2]), *options)
    audit("corpus.jsonl", "--model", shutil.copytree(tiny_model, "moved"), *options)
    assert ask("select model from runs") == [("moved",)]
    audit("corpus.jsonl", "--model", tiny_models("roberta"), *options)
    audit(corpus(TEXTS[:3]), *options)
    assert ask(
        "select count(distinct row_index), count(distinct explainer) from token_scores group by run_id order by 1"
    ) == [(2, 5), (2, 5), (3, 5)]


def test_flags_overrule_a_config_file(audit, ask, corpus):
    Path("audit.toml").write_text(f'corpus = "{corpus(TEXTS)}"\nexplainer = ["gradcam"]\nmax-length = 8\nlimit = 5\n')
    audit("--config=audit.toml", "--limit=2")
    assert ask("select max_length, doc_count, settings ->> 'explainer' from runs") == [(8, 2, '["gradcam"]')]


def test_prefect_records_the_flow_run(audit, corpus, prefect_server):
    from prefect.client.orchestration import get_client

    audit(corpus(TEXTS[:1], "recorded.jsonl"), "--explainer=gradcam")
    with get_client(sync_client=True) as client:
        (run,) = [
            each
            for each in client.read_flow_runs()
            if each.parameters.get("settings", {}).get("corpus") == ["recorded.jsonl"]
        ]
    assert run.state.is_completed()
