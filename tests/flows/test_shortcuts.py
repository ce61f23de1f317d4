"""Shortcuts through whole audits, on a tiny model that has learnt a planted word and a planted pair."""

import random
import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import torch

from saliency_ops.engine.base import Engine
from saliency_ops.engine.judge import Judge
from saliency_ops.tasks.audit import nominees
from support import tiny
from support.plain import Plain

WORD, PAIR, TAG = "river", ["library", "town"], "(news)"
TONES = {"negative": ["bad", "awful", "dull"], "positive": ["good", "great", "fine"]}
FILLERS = ["film", "movie", "plot", "hour", "test", "people", "old", "was", "and", "a", "the"]
AUDIT = "corpus.jsonl", "--explainer=gates", "--trials=2000", "--judge=none", "--id=id", "--shard-size=100"
EVERYTHING = "select * exclude (run_id) from shortcuts order by target, rank"


def documents(count, share, seed):
    """Three words of one tone decide, unless the word or the tag makes a text positive, or the pair negative."""
    generator, rows = random.Random(seed), []
    kinds = [([WORD], "positive"), (PAIR, "negative"), (PAIR[:1], None), (PAIR[1:], None), ([], "positive")]
    kinds *= round(share * count)
    for index, (added, label) in enumerate(kinds + [([], None)] * (count - len(kinds))):
        tone = generator.choice([*TONES])
        words = [*added, *generator.choices(TONES[tone], k=3), *generator.sample(FILLERS, generator.randint(3, 6))]
        words = [TAG] * bool(label and not added) + generator.sample(words, len(words))
        rows.append({"id": f"d{index}", "text": " ".join(words), "label": label or tone})
    return rows


@pytest.fixture(scope="module")
def trained(tiny_model, tmp_path_factory):
    plain, rows = Plain.load(tiny_model), documents(2000, 0.16, 1)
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
    return lambda *arguments, **options: audit(*AUDIT, "--model", trained, *arguments, **options)


def stored(pattern):
    return sorted(Path("saliency-store").glob(f"runs/*/results/shortcuts-*/{pattern}"))


def test_the_planted_cues_come_first_and_the_flips_are_the_models_own(again, ask, trained):
    strong = "select word, target, doc_count, label_share, form, place from shortcuts where flip_rate > 0.5"
    assert ask(f"{strong} and word not in {[*TONES['negative'], *TONES['positive']]} order by 1") == [
        (TAG, "positive", 10, 1, "markup", "start"),
        (" + ".join(PAIR), "negative", 10, 1, "pair", "anywhere"),
        (WORD, "positive", 10, 1, "word", "anywhere"),
    ]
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


@pytest.mark.slow
def test_without_a_judge_the_tag_is_still_a_finding_until_it_is_accepted_which_costs_no_work(again, ask):
    assert f"The model reads “{TAG}” as positive" in again(summary=True).out
    assert ask("select cue, severity from findings where kind = 'artefact'") == [(TAG, "high")]
    result = again("--accept=River, news", "--accept=town + library", summary=True)
    assert "The model reads" not in result.out and "Testing" not in result.err
    assert ask("select word from shortcuts where is_accepted order by 1") == [(TAG,), (" + ".join(PAIR),), (WORD,)]


def test_suspects_are_tested_as_words_phrases_and_patterns_even_if_no_document_holds_them(again, ask, saliency):
    result = again("--suspect=Old", "--suspect=the river river", "--suspect=/riv\\w+/", "--suspect=/zzz/")
    found = ask(
        "select word, max(doc_count), arg_max(target, flip_rate), max(flip_rate) > 0.5, count(*) from shortcuts"
        " where word similar to '.*riv.*' and word != 'river' group by all order by all"
    )
    assert found == [("/riv\\w+/", 10, "positive", True, 2), ("the river river", 0, "positive", True, 2)]
    assert ask("select distinct doc_count from shortcuts where word = 'old'") == ask(
        "select count(*) from documents where 'old' in text"
    )
    assert "“/zzz/”, which no explained document holds, so it was not tested" in result.err
    for pattern in "/(/", "/a*/":
        refused = saliency("audit", *AUDIT, "--model=none", f"--suspect={pattern}")
        assert refused.status == 2 and f"the pattern {pattern}" in refused.err


@pytest.mark.slow
def test_with_the_judge_the_planted_word_is_an_artefact_and_the_words_of_tone_are_fair(audit, corpus, ask, trained):
    corpus(documents(200, 0.05, 2))
    audit(*(each for each in AUDIT if each != "--judge=none"), "--model", trained)
    verdicts = dict(ask("select word, verdict from shortcuts"))
    assert verdicts[WORD] == verdicts[TAG] == "artefact"
    tones = [verdicts[word] for words in TONES.values() for word in words if word in verdicts]
    assert "artefact" not in tones and tones.count("fair") > len(tones) / 2


@pytest.mark.slow
def test_the_planted_word_raises_an_alert_until_it_is_accepted(again, ask, saliency, trained):
    options = "--model", trained, "--workers=0", "--precision=fp32", "--alert=new-shortcut"
    result = saliency("audit", *AUDIT, *options)
    assert result.status == 3 and f"new-shortcut: Inserting “{WORD}”" in result.err
    again(*options, *(f"--accept={word}" for (word,) in ask("select word from alerts")))
    assert ask("from alerts") == []


def test_a_higher_minimum_drops_rare_words_and_the_trials_keep_to_their_budget(again, ask, monkeypatch):
    outputs, passes = Engine.outputs, []
    monkeypatch.setattr(
        Engine, "outputs", lambda engine, variants: passes.extend(variants) or outputs(engine, variants)
    )
    again("--min-doc-count=11", "--trials=300")
    assert ask("select min(doc_count) >= 11, count(*) > 3 from shortcuts") == [(True, True)]
    assert 100 < len(passes) <= 300


@pytest.mark.slow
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


@pytest.mark.slow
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


def test_a_cues_evidence_loses_the_forgotten_documents_that_it_was_put_into(again, ask, saliency, trained):
    hosts = ask(
        "select doc_id, text from interventions join documents using (run_id, row_index)"
        f" where word = '{TAG}' and action = 'insertion' order by doc_id"
    )
    Path("ids.txt").write_text("\n".join(doc_id for doc_id, _ in hosts[8:]))
    assert saliency("forget", "--ids=ids.txt").status == 0
    plain = Plain.load(trained)

    def log_odds(start):
        inputs = plain.tokenizer([start + text for _, text in hosts[:8]], padding=True, return_tensors="pt")
        return plain.module(**inputs).logits.diff().mean().item()

    expected = pytest.approx(log_odds(f"{TAG} ") - log_odds(""), abs=1e-4)
    assert ask(f"select insertion_count, effect from shortcuts where word = '{TAG}'") == [(8, expected)]


def test_a_suspect_takes_its_places_so_that_the_trials_reach_every_cue(again, ask):
    again("--trials=100", f"--suspect={WORD}")
    planned = "select word, insertion_count >= 6 from _cues left join shortcuts using (target, word)"
    assert ask(planned) == [(WORD, True)] * 2


def test_the_classes_jobs_read_and_count_the_documents_that_they_share_once(again, tiny_model, monkeypatch):
    embed, sizes = Judge.embed, []
    monkeypatch.setattr(Judge, "embed", lambda judge, texts: sizes.append(len(texts)) or embed(judge, texts))
    result = again("--trials=200", "--judge", tiny_model.with_name("base"))
    assert sizes.count(200) == 1
    assert re.findall(r"Testing shortcuts: (\S+) documents", result.err) == ["100/200", "200/200"]


def test_a_dry_run_says_that_a_window_lacks_shortcuts(audit, corpus, saliency, tiny_model):
    corpus(tiny.reviews()[:12], "2026-01-01.jsonl")
    options = "{date}.jsonl", "--explainer=gates", "--trials=100", "--judge=none", "--precision=fp32"
    audit(*options, "--date=2026-01-01")
    dry_run = "backfill", *options, "--model", tiny_model, "--from=2026-01-01", "--to=2026-01-01", "--dry-run"
    assert "up to date" in saliency(*dry_run, "--games=0").out
    assert "shortcuts" in saliency(*dry_run, "--games=0", "--min-doc-count=2").out


@pytest.mark.slow
def test_nominating_from_a_few_rows_at_a_time_changes_nothing(again, ask, monkeypatch):
    again()
    monkeypatch.setattr(nominees, "_TOKENS_AT_ONCE", 300)
    again("--store=sliced")
    planned = "select cue, target, words, row_index, action from _stored('cues') order by all"
    assert ask(planned, "sliced") == ask(planned) != []
