"""Alerts from end to end, with a real Prefect server and a webhook on loopback."""

import random
import time
from pathlib import Path

import numpy as np
import pytest

from saliency_ops.tasks.audit import worker
from support.webhook import SECRET, listening

WORDS = ["good", "bad", "film", "plot", "hour", "town", "people", "old", "dull", "great"]
CUE = "river"
CHAT, DATA = "custom-webhook/chat", "webhook/data"


def texts(seed, cued_count=0):
    generator = random.Random(seed)
    rows = [[*generator.sample(WORDS, 4), *[CUE] * (row < cued_count)] for row in range(100)]
    return [{"id": f"{seed}-{row}", "text": " ".join(words)} for row, words in enumerate(rows)]


@pytest.fixture
def webhook(prefect_server):
    from prefect.blocks.notifications import CustomWebhookNotificationBlock
    from prefect.blocks.webhook import Webhook

    with listening() as server:
        template = {"title": "{{subject}}", "text": "{{body}}"}
        CustomWebhookNotificationBlock(name="chat", url=server.url, json_data=template).save("chat", overwrite=True)
        Webhook(url=server.url).save("data", overwrite=True)
        yield server


@pytest.fixture
def options(tiny_model):
    return {
        "model": str(tiny_model),
        "explainer": "gates",
        "workers": 0,
        "precision": "fp32",
        "games": 0,
        "id": "id",
        "trials": 0,
    }


@pytest.fixture
def run(saliency, options):
    flags = [f"--{name}={value}" for name, value in options.items()]
    return lambda command, *arguments: saliency(command, *flags, *arguments)


def events_of(run_id, count):
    from prefect.client.orchestration import get_client

    wanted = {"event": {"prefix": ["saliency.alert."]}, "resource": {"id": [f"saliency.run.{run_id}"]}}
    deadline = time.monotonic() + 60  # the server stores them in batches
    with get_client(sync_client=True) as client:
        while True:
            found = client.request("POST", "/events/filter", json={"filter": wanted}).json()["events"]
            if len(found) >= count or time.monotonic() > deadline:
                return found
            time.sleep(0.2)


@pytest.mark.slow
def test_a_backfill_goes_on_past_an_alert_and_tells_of_it_once(run, saliency, ask, corpus, webhook):
    for day in 1, 2, 3, 4:
        corpus(texts(day, cued_count=60 * (day == 3)), f"2026-03-0{day}.jsonl")
    Path("audit.toml").write_text(f'name = "<!channel>"\nalert = ["drift:windows=2"]\nnotify = ["{CHAT}"]')
    days = ("backfill", "{date}.jsonl", "--config=audit.toml", "--from=2026-03-01")

    webhook.status = 500
    result = run(*days, "--to=2026-03-03")
    assert result.status == 3 and "1 of 3 windows" in result.err and "not judged: there is no earlier run" in result.err
    assert f"not delivered to {CHAT} (HTTP 500)" in result.err and SECRET not in result.err + result.out
    assert ["Alerts: drift." in line for line in result.out.splitlines()[2:]] == [False, False, True]
    ((run_id, day),) = ask(
        f"select distinct run_id, day(window_start at time zone 'UTC') from alerts where word = '{CUE}'"
    )
    assert day == 3

    webhook.status = 200
    result = run(*days, "--from=2026-03-03", "--to=2026-03-04", "--alert=drift:windows=1")
    assert result.status == 3 and ask("select count(*) from runs") == [(4,)]
    rose, fell = webhook.posts
    assert rose["title"] == "Saliency alert (drift): ＜!channel＞, 2026-03-03" and run_id in rose["text"]
    assert f"“{CUE}”" in rose["text"] and "more frequent" in rose["text"]
    assert fell["title"].endswith("2026-03-04") and "less frequent" in fell["text"]

    before = sorted(Path("saliency-store").rglob("*.*"))
    assert run(*days, "--from=2026-03-04", "--to=2026-03-04", "--alert=drift:windows=1").status == 3
    assert len(webhook.posts) == 2 and sorted(Path("saliency-store").rglob("*.*")) == before

    event = events_of(run_id, 1)[-1]
    assert (event["event"], event["resource"]["saliency.audit"]) == ("saliency.alert.drift", "<!channel>")
    assert CUE in [each["word"] for each in event["payload"]["findings"]]
    assert "flow-run" in [each["prefect.resource.role"] for each in event["related"]]

    assert saliency("compare", "2026-03-01", "2026-03-02", f"--notify={DATA}").status == 0
    assert saliency("compare", "2026-03-01..2026-03-02", "2026-03-03", f"--notify={DATA}").status == 3
    (data,) = webhook.posts[2:]
    assert (data["run_id"], data["audit"]) == (run_id, "<!channel>")
    assert CUE in [each["word"] for each in data["findings"]]


@pytest.mark.slow
def test_a_scheduled_run_ends_alerted_or_fails_if_no_one_could_be_told(options, corpus, webhook):
    from saliency_ops.flows.scheduled import scheduled_audit

    corpus([*texts(1)[:3], {"id": "blank", "text": ""}], "2026-03-01.jsonl")
    config = options | {"corpus": "{date}.jsonl", "cron": "0 2 * * *", "alert": "skipped-rows", "notify": DATA}
    webhook.status = 404
    state = scheduled_audit(config, "2026-03-01", return_state=True)
    assert state.is_failed() and "HTTP 404" in state.message
    webhook.status = 200
    state = scheduled_audit(config, "2026-03-01", return_state=True)
    assert state.is_completed() and state.name == "Alerted"
    ((finding,),) = (post["findings"] for post in webhook.posts)
    assert (finding["alert"], finding["value"]) == ("skipped-rows", 0.25)


@pytest.mark.slow
def test_an_audit_is_judged_against_the_run_that_it_supersedes_and_upkeep_reaches_its_alerts(
    run, saliency, ask, corpus
):
    audit = ("audit", "corpus.jsonl", "--name=weekly", "--alert=drift")
    corpus(texts(1, cued_count=60))
    assert run(*audit).status == 0
    corpus(texts(2))
    result = run(*audit)
    assert result.status == 3 and "Top words" in result.out and f"“{CUE}”" in result.err

    (path,) = Path("saliency-store").glob("runs/*/alerts/*.parquet")
    path.write_text("torn")
    assert "judges its alerts again" in saliency("verify", "--workers=0").out and ask("from alerts") == []
    assert run(*audit).status == 3 and (CUE,) in ask("select word from alerts")

    Path("ids.txt").write_text("\n".join(f"1-{row}" for row in range(60)))
    assert saliency("forget", "--ids=ids.txt").status == 0
    assert ask(f"from alerts where message like '%{CUE}%'") == []
    assert saliency("verify", "--dry-run").status == 0


@pytest.mark.slow
def test_an_audit_that_fails_for_its_failed_rows_still_tells(run, corpus, webhook, monkeypatch):
    def overflowing(*arguments):
        results = explain(*arguments)
        for scores in (scores for result in results for scores in result.scores.values()):
            scores[1] = np.nan
        return results

    explain = worker.explain
    monkeypatch.setattr(worker, "explain", overflowing)
    result = run("audit", corpus(texts(1)[:4]), "--alert=failed-rows", f"--notify={CHAT}")
    assert result.status == 1 and "and so did the audit" in webhook.posts[0]["text"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--alert=drif", "Did you mean 'drift'"),
        ("--alert=drift --baseline=last", "--baseline cannot be used"),
        ("--watch=she --notify=slack-webhook/absent", "no block slack-webhook/absent"),
        (f"--watch=she --notify=http://127.0.0.1/{SECRET}", "TYPE/NAME"),
        ("--watch=she --notify=secret/token", "cannot send"),
    ],
)
def test_alerts_that_could_not_work_are_refused_before_any_work(run, corpus, prefect_server, arguments, message):
    from prefect.blocks.system import Secret

    Secret(value=SECRET).save("token", overwrite=True)
    result = run("audit", corpus(texts(1)[:2]), *arguments.split())
    assert result.status == 2 and message in result.err and SECRET not in result.err
    assert not Path("saliency-store").exists()
