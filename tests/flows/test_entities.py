"""A token classifier through the flow, the store, the views and the other commands."""

from collections import Counter, defaultdict
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pytest import approx

from saliency_ops import Explainer
from saliency_ops.problems.words import split_words
from support import taggers, tiny

TEXTS = tiny.reviews()[:10]
GATES = "gates:passes=2"


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    return taggers.build(tmp_path_factory.mktemp("tagger"))


@pytest.fixture(scope="module")
def predicted(tagger):
    return taggers.by_pipeline(tagger, TEXTS)


@pytest.fixture
def rows(predicted):
    """The odd rows' labels lack the first predicted entity, and row 0's has one more, of part of a word."""
    labels = [[[start, end, name] for name, start, end, _ in own[row % 2 :]] for row, own in enumerate(predicted)]
    labels[0].append([0, 1, "LOC"])
    return [{"id": f"d{row}", "text": text, "entities": labels[row]} for row, text in enumerate(TEXTS)]


@pytest.fixture
def tag(audit, tagger):
    return lambda *options, **more: audit(f"--model={tagger}", f"--explainer={GATES}", *options, **more)


@pytest.mark.slow
def test_each_entity_is_stored_scored_played_and_reported_by_itself(tag, corpus, ask, tagger, predicted, rows):
    options = "--games=3", "--metric=aopc", "--target=predicted", "--target=label", "--trials=100", "--min-doc-count=1"
    result = tag(corpus([row | {"desk": "a"} for row in rows]), *options, "--keep=desk", summary=True, report=True)
    expected = [(row, number, *each) for row, own in enumerate(predicted) for number, each in enumerate(own)]
    assert ask(
        "select row_index, entity, class, char_start, char_end, text, probability from entities order by all"
    ) == [
        (row, number, name, start, end, TEXTS[row][start:end], approx(probability, abs=1e-4))
        for row, number, name, start, end, probability in expected
    ]
    assert [] in predicted and ask("select distinct status from documents") == [("ok",)]

    missed = (0, len(predicted[0]))
    assert ask("select row_index, entity from labelled_entities where not is_found") == [missed]
    count, wrong = len(expected), sum(bool(own) for own in predicted[1::2])
    precision, recall = (count - wrong) / count, (count - wrong) / (count - wrong + 1)
    f1 = 2 / (1 / precision + 1 / recall)
    assert ask("select precision, recall, f1 from entity_accuracy where class is null") == [
        approx((precision, recall, f1))
    ]

    explained = Explainer(tagger, GATES).explain(TEXTS)
    scores = {(row, each.entity): each for row, own in enumerate(explained) for each in own.entities}
    stored = ask("select (row_index, entity), list(score order by position) from token_scores group by all")
    assert {key: own for key, own in stored if key != missed} == {
        key: approx(each.scores[GATES].tolist(), abs=1e-3) for key, each in scores.items()
    }
    shares, holders = defaultdict(list), defaultdict(set)
    for (row, _), each in scores.items():
        shares[each.target].append(each.own_share(GATES))
        for word, _ in each.word_scores(GATES):
            holders[each.target, word.lower()].add(row)
    known = [each for each in shares["PER"] if each is not None]
    assert ask("select entity_count, own_share from entity_evidence where target = 'PER'") == [
        (len(shares["PER"]), approx(sum(known) / len(known), abs=1e-3))
    ]
    assert max(Counter((row, name) for row, _, name, *_ in expected).values()) > 1
    for view, column in ("class_words", "word"), ("class_tokens", "token"):
        for source in view, f"{view}_by_column('desk')":
            counted = ask(f"select doc_count from {source} where target = 'PER' and {column} = 'the'")
            assert counted == [(len(holders["PER", "the"]),)]
    own_words = {word for (word,) in ask("select word from entity_words where target = 'PER' and part = 'own'")}
    spelled = " ".join(TEXTS[row][start:end] for row, _, name, start, end, _ in expected if name == "PER")
    assert own_words == set(split_words(spelled))

    steps = "select count(*) from game_steps where method = 'gates' group by row_index, entity"
    played = "select count(distinct (row_index, entity)) from token_scores semi join game_steps using (row_index)"
    assert ask(steps) == [(2 * 21,)] * ask(played)[0][0]
    assert ask("select bool_and(predicted = target) from game_steps semi join entities using (row_index, entity)"
               " where hidden_count = 0") == [(True,)]  # fmt: skip
    curve = "select list(is_correct::int order by fraction) from game_steps where method = 'gates' and game = 'hiding'"
    areas = defaultdict(list)
    for row, steps in ask(curve.replace("select", "select row_index,") + " group by row_index, entity"):
        areas[row].append((sum(steps) - (steps[0] + steps[-1]) / 2) / 20)
    mean = sum(sum(each) / len(each) for each in areas.values()) / len(areas)
    assert ask("select value from metrics where method = 'gates' and metric = 'hiding_auc'") == [(approx(mean),)]

    assert f"F1 is {f1:.3f} on 10 labelled rows" in result.out and "Evidence in an entity's own words" in result.out
    assert "shortcuts, identity, labels (does not apply to entities)" in result.out
    page = next(Path("saliency-store").glob("runs/*/report.html")).read_text()
    assert "Own words against context" in page and "with a wrong or missed entity" in page and "<u>" in page


def test_a_redacted_run_matches_the_real_entities_and_stores_none_of_a_detail(tag, corpus, ask, tagger):
    text = f"Write to zq.zibrowek.jones@quorvex.example.com about it. {TEXTS[3]}"
    (found,), start, end = taggers.by_pipeline(tagger, [text]), text.index("zq"), text.index(" about")
    assert any(first < end and last > start for _, first, last, _ in found) and found[-1][1] > end
    spans = [{"start": first, "end": last, "label": name, "text": text[first:last]} for name, first, last, _ in found]
    tag(corpus([{"text": text, "spans": spans}]), "--redact=email", "--games=1", "--target=label")
    assert ask("select text, is_correct from entities order by entity") == [
        (text[first:start] + "<email>" + text[end:last] if first < end and last > start else text[first:last], True)
        for _, first, last, _ in found
    ]
    assert ask("select is_correct, label = predicted from documents") == [(True, True)]
    assert ask("select bool_and(is_correct) from game_steps where hidden_count = 0") == [(True,)]
    stored = "".join(str(pq.read_table(path).to_pylist()) for path in Path("saliency-store").rglob("*.parquet"))
    assert "zibrowek" not in stored and "quorvex" not in stored


@pytest.mark.slow
def test_the_report_of_a_run_that_is_not_redacted_shows_no_piece_of_a_detail(tag, corpus):
    texts = [f"{text} zq.zibrowek@quorvex.example.com" for text in TEXTS[:4]]
    result = tag(corpus([{"text": text, "entities": []} for text in texts]), summary=True, report=True)
    page = next(Path("saliency-store").glob("runs/*/report.html")).read_text()
    assert "Own words against context" in page
    assert [word for word in ("zibrowek", "quorvex") if word in page + result.out] == []


@pytest.mark.slow
def test_cut_texts_lose_entities_which_windows_find(tag, corpus, ask):
    name = corpus([" ".join(tiny.reviews()[row : row + 3]) for row in range(30)])
    tag(name, "--max-length=16", "--trials=600", "--explainer=random", report=True)
    assert ask("select kind from findings") == [("truncation",)]
    tag(name, "--max-length=16", "--long=windows", "--limit=2", "--games=1", "--store=whole")
    assert ask("select max(char_end) from entities", "whole") > ask("select max(char_end) from entities")


@pytest.mark.slow
def test_the_other_commands_work_or_say_why_not(tag, saliency, corpus, ask, tagger, rows, tmp_path):
    name, plain = corpus(rows), ["--workers=0", "--precision=fp32", "--games=0", f"--explainer={GATES}", "--id=id"]
    tag(name, "--id=id")
    ((first,),), entities = ask("select run_id from runs"), ask("from entities order by all")
    next(Path("saliency-store").glob("runs/*/entities/*.parquet")).write_bytes(b"torn")
    assert saliency("verify", "--workers=0").status == 0 and ask("from entities order by all") == entities

    other = taggers.build(tmp_path / "other", "roberta")
    checked = saliency("check", name, f"--model={other}", f"--against={tagger}", *plain)
    assert checked.status in (0, 3) and "Report:" in checked.out, checked.err
    ((second,),) = ask(f"select run_id from runs where run_id != '{first}'")
    compared = saliency("compare", first, second)
    assert compared.status in (0, 3) and "PER" in compared.out, compared.err

    for command, message in [
        (["label", name, "--id=id", "--label=entities"], "cannot be labelled later"),
        (["export", "label-issues", "--out=sheet.csv"], "no labels that are classes"),
        (["audit", name, f"--model={tagger}", *plain, "--served=id"], "does not answer with a class"),
        (["audit", name, f"--model={tagger}", *plain, "--text=text", "--text-pair=id"], "no pair"),
        (["audit", name, f"--model={tagger}", *plain, "--explainer=learned"], "learned cannot run"),
    ]:
        result = saliency(*command)
        assert result.status == 2 and message in result.err, result.err

    Path("ids.txt").write_text("d0\n")
    assert saliency("forget", "--ids=ids.txt").status == 0
    tables = [pq.read_table(path) for path in Path("saliency-store").glob("runs/*/entities/**/*.parquet")]
    assert tables and all(0 not in table["row_index"].to_pylist() for table in tables)
    assert saliency("prune", "--keep-tokens=0d").status == 0 and saliency("report", f"--run={first}").status == 0
    assert ask("from token_scores") == []
    assert ask(f"from entities where run_id = '{first}' order by all") == [each for each in entities if each[4] != 0]


@pytest.mark.slow
def test_late_rows_reuse_each_entitys_scores(tag, corpus, ask, rows):
    query = "select row_index, entity, list(score order by position) from token_scores where row_index < 4"
    window = "--name=daily", "--date=2026-03-01", "--timestamp=at"
    tag(corpus([row | {"at": "2026-03-01"} for row in rows[:4]]), *window)
    before = ask(f"{query} group by all order by all")
    assert (
        "4 of 6 rows are as in an earlier run"
        in tag(corpus([row | {"at": "2026-03-01"} for row in rows[:6]]), *window).err
    )
    assert ask(f"{query} group by all order by all") == before
    assert ask("select count(*) from entities") == ask("select count(distinct (row_index, entity)) from token_scores")


def test_explain_shows_each_entity(saliency, tagger, predicted):
    result = saliency("explain", TEXTS[0], f"--model={tagger}", f"--explainer={GATES}")
    assert [line for line in result.out.splitlines() if "(probability" in line] == [
        f"{name}: {TEXTS[0][start:end]} [{start}:{end}] (probability {probability:.3f})"
        for name, start, end, probability in predicted[0]
    ]
