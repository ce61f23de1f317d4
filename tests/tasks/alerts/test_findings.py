"""The finding `drift`, and the alert `findings`."""

import json
from dataclasses import replace
from types import SimpleNamespace

import pyarrow.compute as pc
import pytest
from pytest import approx

from saliency_ops import connect
from saliency_ops.tasks.alerts import rules
from saliency_ops.tasks.alerts.erasing import drop_alerts_of_lost_words
from saliency_ops.tasks.alerts.findings import AlertFinding
from saliency_ops.tasks.alerts.judging import judge_run, look_for_drift
from saliency_ops.tasks.alerts.messages import Origin, payload
from saliency_ops.tasks.alerts.record import private_alert_words, record_alerts
from saliency_ops.tasks.settings import AuditSettings
from saliency_ops.tasks.store import Manifest, Store, newest_manifest, newest_manifests
from saliency_ops.tasks.store.manifest import append_manifest
from saliency_ops.tasks.upkeep.rewrites import commit_rewrites
from support.stores import cue, document, finished_run, write_run

GOOD, BAD = document("good film", "a", [3, 1]), document("bad film", "b", [3, -1])
NEWS = document("news film", "a", [7, 1])


def judge(root, run_id="run", **options):
    run = finished_run(root, run_id, AuditSettings(model="tiny", **options))
    look_for_drift(run)
    return judge_run(run)


def drift(root):
    query = "select severity, target, cue, impact, message, command, examples from findings where kind = 'drift'"
    return connect(root).sql(f"{query} order by rank").fetchall()


@pytest.fixture
def store(tmp_path):
    write_run(tmp_path, [GOOD] * 80 + [BAD] * 40, run_id="old")
    return write_run(tmp_path, [GOOD] * 30 + [NEWS] * 10 + [BAD] * 80)


@pytest.mark.slow
def test_drift_is_found_without_its_alert_and_is_compared_only_once(store, monkeypatch):
    compare, calls = rules.compare, []
    monkeypatch.setattr(rules, "compare", lambda *given: calls.append(given) or compare(*given))
    assert judge(store, baseline="old") == []
    moved, worded = drift(store)
    assert moved[:4] == ("high", "b", None, approx(1 / 3)) and moved[5] == "saliency compare old run"
    assert moved[4] == "b is predicted for 66.7% of the documents, against 33.3% in the baseline."
    assert worded[:4] == ("medium", "a", "news", approx(10 / 120)) and worded[6] == [30, 31, 32, 33, 34]
    assert worded[4] == "“news” rose in a (more frequent), and other words changed too."
    checks = dict(connect(store).sql("select run_id, tested_count from checks where kind = 'drift'").fetchall())
    assert checks == {"run": 2, "old": 0}

    manifest = newest_manifest(Store.at(store), "run")
    judge(store, baseline="old")
    assert len(calls) == 1 and newest_manifest(Store.at(store), "run") == manifest
    judge(store, baseline="old", alert="drift:min_effect=2")
    assert len(calls) == 2 and drift(store) == []


@pytest.mark.slow
def test_the_alert_fires_on_findings_of_its_severity_and_sees_the_drift_of_the_same_audit(store):
    def fired(*alerts):
        found = judge(store, baseline="old", alert=alerts)
        return [(each.target, each.word, each.value) for each in found if each.alert == "findings"]

    assert fired("findings", "drift") == [("b", None, approx(1 / 3))]
    assert fired("findings:severity=medium")[1:] == [("a", "news", approx(1 / 12))]


@pytest.mark.slow
def test_a_piece_of_a_contact_detail_that_only_the_baseline_has_is_no_cue(tmp_path):
    write_run(tmp_path, [document("tel 5550134987", "a", [0, 5])] * 40 + [GOOD] * 40, run_id="old")
    write_run(tmp_path, [document("tel", "a", [1])] * 40 + [GOOD] * 40)
    found = judge(tmp_path, baseline="old", alert="findings:severity=low")
    assert found and "5550134987" not in str(drift(tmp_path)) + json.dumps(
        payload(Origin("r", None, "m", None, ""), found)
    )


@pytest.mark.slow
def test_erasure_keeps_the_cues_that_the_views_name_and_the_words_that_documents_have(tmp_path):
    weak = [document("good film", "a", [3, 1], "b", {"desk": "Late Shift"})] * 40
    write_run(tmp_path, weak + [document("good film", "a", [3, 1], "a", {"desk": "day"})] * 80)
    (own,) = [each for each in judge(tmp_path, alert="findings:severity=low") if each.kind == "weak-slice"]
    store = Store.at(tmp_path)
    assert "Late Shift" in own.word and private_alert_words(store, "run", {own.word}) == {}
    others = [("findings", "desk = gone"), ("new-shortcut", "good film"), ("drift", "gone"), ("drift", "good")]
    record_alerts(store, "run", [own, *(AlertFinding(alert, "", word=word) for alert, word in others)])
    drop_alerts_of_lost_words(store, list(newest_manifests(store).values()))
    commit_rewrites(store)
    assert sorted(connect(tmp_path).sql("select word from alerts").fetchall()) == [(own.word,), ("good",)]


def erase(root, run_id, rows):
    store = Store.at(root)
    for table in "documents", "scores":
        name = store.versions("runs")[f"runs/{run_id}/{table}.parquet"][-1]
        store.rewrite(name, lambda stored: stored.filter(~pc.field("row_index").isin(rows)))
    drop_alerts_of_lost_words(store, list(newest_manifests(store).values()))
    commit_rewrites(store)


def rates(root):
    query = "select message from findings where kind = 'drift' and target = 'b'"
    return [message.partition(" in the baseline")[0] for (message,) in connect(root).sql(query).fetchall()]


@pytest.mark.slow
def test_an_erasure_from_a_run_or_its_baseline_changes_the_rates_of_its_drift(store):
    judge(store, baseline="old")
    erase(store, "run", range(100, 120))
    assert rates(store) == ["b is predicted for 60.0% of the documents, against 33.3%"]
    erase(store, "old", range(100, 120))
    assert rates(store) == ["b is predicted for 60.0% of the documents, against 20.0%"]
    erase(store, "run", range(50, 100))
    assert rates(store) == []


def test_an_erasure_compares_again_by_the_alerts_own_criteria(store):
    judge(store, baseline="old", alert="drift:min_effect=2")
    erase(store, "run", [119])
    query = "select distinct doc_count, has_drifted from _stored_whole('drift')"
    assert connect(store).sql(query).fetchall() == [(119, False)]


@pytest.mark.slow
def test_a_comparison_with_a_pruned_baseline_has_its_own_rates_counted_again(store):
    judge(store, baseline="old")
    append_manifest(Store.at(store), "old", lambda old: Manifest(run=old.run, files=[], is_retired=True))
    erase(store, "run", range(100, 120))
    assert rates(store) == ["b is predicted for 60.0% of the documents, against 33.3%"]
    erase(store, "run", range(60, 100))
    assert rates(store) == []


def test_a_window_that_the_first_release_stored_is_judged_and_gains_no_finding(store):
    run = finished_run(store, "run", AuditSettings(model="tiny", baseline="old"))
    run = replace(
        run, plan=SimpleNamespace(run_id="run", series_id=None, rules=None), resolved=SimpleNamespace(trials=0)
    )
    look_for_drift(run)
    assert judge_run(replace(run, settings=run.settings.model_copy(update={"alert": ["drift"]})))
    assert {file.table for file in newest_manifest(run.store, "run").files} & {"alerts", "drift"} == {"alerts"}


@pytest.mark.slow
def test_a_phrase_with_a_piece_of_a_contact_detail_is_masked_and_an_ordinary_one_is_not(tmp_path):
    phrases = ["555 0134", "sent from"]
    cues = [
        row | {"words": [each]} if "words" in row else row
        for n, each in enumerate(phrases)
        for row in cue(n, "", "x" * 20)
    ]
    write_run(tmp_path, [document("sent from tel 020 555 0134", "a", [1] * 6)] * 5, cues=cues)
    found = judge(tmp_path, alert="new-shortcut")
    sent = json.dumps(payload(Origin("run", None, "tiny", None, ""), found))
    assert {each.word for each in found} == set(phrases) and "sent from" in sent and "0134" not in sent
    assert private_alert_words(Store.at(tmp_path), "run", set(phrases)) == {"555 0134": "•••"}
