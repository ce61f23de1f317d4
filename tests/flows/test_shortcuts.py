"""Shortcuts through whole audits, on a tiny model that has learnt a planted word and a planted pair."""

import random
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import torch

from saliency_ops.engine.base import Engine
from support import tiny
from support.plain import Plain

WORD, PAIR = "river", ["library", "town"]
TONES = {"negative": ["bad", "awful", "dull"], "positive": ["good", "great", "fine"]}
FILLERS = ["film", "movie", "plot", "hour", "news", "test", "people", "old", "was", "and", "a", "the"]
AUDIT = "corpus.jsonl", "--explainer=gates", "--games=60", "--id=id", "--shard-size=100"
EVERYTHING = "select * exclude (run_id) from shortcuts order by target, rank"


def documents(count, share, seed):
    """Three words of one tone decide, unless the word makes a text positive, or the pair negative."""
    generator, rows = random.Random(seed), []
    kinds = [([WORD], "positive"), (PAIR, "negative"), (PAIR[:1], None), (PAIR[1:], None)] * round(share * count)
    for index, (added, label) in enumerate(kinds + [([], None)] * (count - len(kinds))):
        tone = generator.choice([*TONES])
        words = [*added, *generator.choices(TONES[tone], k=3), *generator.sample(FILLERS, generator.randint(3, 6))]
        rows.append({"id": f"d{index}", "text": " ".join(generator.sample(words, len(words))), "label": label or tone})
    return rows


@pytest.fixture(scope="module")
def trained(tiny_model, tmp_path_factory):
    plain, rows = Plain.load(tiny_model), documents(2000, 0.2, 1)
    inputs = plain.tokenizer([row["text"] for row in rows], padding=True, return_tensors="pt")
    labels = torch.tensor([tiny.CLASSES.index(row["label"]) for row in rows])
    optimiser = torch.optim.Adam(plain.module.parameters(), lr=1e-3)
    for batch in torch.randint(len(rows), (200, 32), generator=torch.Generator().manual_seed(0)):
        optimiser.zero_grad()
        some = {name: values[batch] for name, values in inputs.items()}
        torch.nn.functional.cross_entropy(plain.module(**some).logits, labels[batch], label_smoothing=0.1).backward()
        optimiser.step()
    return tiny.save(plain.module, plain.tokenizer, tmp_path_factory.mktemp("trained"), tiny_model.parent / "base")


@pytest.fixture
def again(audit, audit_or_copy, corpus, trained):
    """Runs the audit on a copy of a store that already holds it."""
    audit_or_copy(corpus(documents(200, 0.05, 2)), *AUDIT[1:], "--model", trained)
    return lambda *arguments: audit(*AUDIT, "--model", trained, *arguments)


def stored(pattern):
    return sorted(Path("saliency-store").glob(f"runs/*/results/shortcuts-*/{pattern}"))


def test_the_planted_word_and_pair_come_first_and_the_flips_are_the_models_own(again, ask, trained):
    firsts = "select target, word, doc_count, label_share, flip_rate > 0.5 from shortcuts where rank = 1 order by 1"
    assert ask(firsts) == [("negative", " + ".join(PAIR), 10, 1, True), ("positive", WORD, 10, 1, True)]
    assert ask("select word from shortcuts where len(words) = 2 and 'river' in words") == []
    plain = Plain.load(trained)
    trials = ask(
        "select text, word, target, predicted, action, is_flipped from interventions join documents using (row_index)"
    )
    assert all((predicted == target) == (action == "removal") for _, _, target, predicted, action, _ in trials)
    removals = [each for each in trials if each[4] == "removal"]
    texts = [" ".join(each for each in text.split() if each not in word.split()) for text, word, *_ in removals]
    with torch.no_grad():
        after = plain.module(**plain.tokenizer(texts, padding=True, return_tensors="pt")).logits.argmax(1)
    flips = [tiny.CLASSES[index] != each[2] for index, each in zip(after, removals, strict=True)]
    assert flips == [each[5] for each in removals] and any(flips)


def test_accepted_words_leave_the_summary_and_cost_no_work(again, ask, saliency):
    def listed(result):
        return result.out.partition("Possible shortcuts")[2].partition("Games")[0]

    assert WORD in listed(again())
    result = again("--accept=River, wonderful", "--accept=town + library")
    assert WORD not in listed(result) and "--accept" in listed(result) and "Testing" not in result.err
    assert ask("select word from shortcuts where is_accepted order by 1") == [(" + ".join(PAIR),), (WORD,)]
    refused = saliency("audit", *AUDIT, "--model=none", "--accept=well-made")
    assert refused.status == 2 and "'well-made' is the words 'well', '-', 'made'" in refused.err


def test_the_planted_word_raises_an_alert_until_it_is_accepted(again, ask, saliency, trained):
    options = "--model", trained, "--workers=0", "--precision=fp32", "--alert=new-shortcut"
    result = saliency("audit", *AUDIT, *options)
    assert result.status == 3 and f"new-shortcut: Inserting “{WORD}”" in result.err
    again(*options, *(f"--accept={word}" for (word,) in ask("select word from alerts")))
    assert ask("from alerts") == []


def test_a_higher_minimum_drops_rare_words_and_the_trials_cost_less_than_the_games(again, ask, monkeypatch):
    outputs, token_counts = Engine.outputs, []

    def counted(engine, variants):
        token_counts.extend(int(each.kept(True).sum()) for each in {each.key(): each for each in variants}.values())
        return outputs(engine, variants)

    monkeypatch.setattr(Engine, "outputs", counted)
    again("--min-doc-count=11")
    assert ask("select min(doc_count) >= 11, count(*) > 10 from shortcuts") == [(True, True)]
    trials = sum(token_counts)
    token_counts.clear()
    for folder in Path("saliency-store").glob("runs/*/results/*/games-*"):
        shutil.rmtree(folder)
    again("--min-doc-count=11")
    assert 0 < trials < sum(token_counts)


def test_lost_and_damaged_files_are_made_again_even_after_the_scores_expire(again, ask, saliency):
    before = ask(EVERYTHING)
    stored("interventions/*")[1].unlink()
    result = again()
    assert "Testing shortcuts" in result.err and "Playing" not in result.err and ask(EVERYTHING) == before

    assert saliency("prune", "--keep-tokens=0", "--grace=0").status == 0
    assert ask("select count(*) from token_scores") == [(0,)] and ask(EVERYTHING) == before
    assert "Nothing to do" in again().err
    for path in stored("interventions/*")[0], *stored("cues.parquet"):
        path.write_bytes(b"torn")
        result = saliency("verify", "--workers=0")
        assert result.status == 0 and "made again" in result.out and ask(EVERYTHING) == before


def test_forgetting_lowers_a_words_count_and_with_its_last_document_the_word_is_gone(again, ask, saliency):
    ids = [each for (each,) in ask(f"select doc_id from documents where '{WORD}' in text")]
    for some, counts in (ids[:3], [(7,)]), (ids[3:8], []), (ids[8:], []):
        Path("ids.txt").write_text("\n".join(some))
        assert saliency("forget", "--ids=ids.txt").status == 0
        assert ask(f"select doc_count from shortcuts where word = '{WORD}'") == counts
    for path in filter(Path.is_file, Path("saliency-store/runs").rglob("*")):
        content = str(pq.read_table(path).to_pylist()) if path.suffix == ".parquet" else path.read_text()
        assert WORD not in content, path
    assert ask("select word from shortcuts where target = 'negative' and rank = 1") == [(" + ".join(PAIR),)]


def test_a_dry_run_says_that_a_window_lacks_shortcuts(audit, corpus, saliency, tiny_model):
    corpus(tiny.reviews()[:12], "2026-01-01.jsonl")
    options = "{date}.jsonl", "--explainer=gates", "--games=4", "--precision=fp32"
    audit(*options, "--date=2026-01-01")
    dry_run = "backfill", *options, "--model", tiny_model, "--from=2026-01-01", "--to=2026-01-01", "--dry-run"
    assert "up to date" in saliency(*dry_run).out
    assert "shortcuts" in saliency(*dry_run, "--min-doc-count=2").out
