"""saliency schedule, on real Prefect servers."""

import json
import os
from datetime import UTC, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from support.commands import free_port, wait_for
from support.tiny import reviews

# A zone whose date is not UTC's just now.
ZONE = "Pacific/Kiritimati" if datetime.now(UTC).hour >= 11 else "Pacific/Pago_Pago"


@pytest.fixture
def config(tiny_model):
    def write(**changes):
        keys = {
            "corpus": "logs/{date}.jsonl",
            "model": str(tiny_model),
            "explainer": "gradcam",
            "games": 0,
            "trials": 0,
        }
        keys |= {"workers": 0, "cron": "* * * * *", "timezone": ZONE, "lag": 1} | changes
        Path("logs").mkdir(exist_ok=True)
        Path("nightly.toml").write_text("".join(f"{k} = {json.dumps(v)}\n" for k, v in keys.items() if v is not None))
        return "nightly.toml"

    return write


@pytest.mark.slow
def test_a_schedule_fires_on_its_own_server_and_the_scheduled_times_window_lands(spawn, config, corpus, ask, tmp_path):
    from prefect.client.base import PrefectHttpxSyncClient

    today, port = datetime.now(ZoneInfo(ZONE)).date(), free_port()
    path = config(id="id")
    for back in (0, 1, 2, 30):
        corpus([{"id": str(day := today - timedelta(back)), "text": reviews()[back]}], f"logs/{day}.jsonl")
    serving = spawn("schedule", path, f"--port={port}", own_prefect=True)
    assert serving.until(lambda: "Serving" in serving.err.read_text()) is None, serving.err.read_text()
    secret = tmp_path / f"home/.local/state/saliency-ops/prefect-{port}/password"
    # The server answers 503 while its scheduler holds the database, and Prefect's own client then asks again.
    address, auth = f"http://127.0.0.1:{port}", tuple(secret.read_text().split(":"))
    api = PrefectHttpxSyncClient(base_url=address, auth=auth, timeout=60, raise_on_all_errors=False)
    assert "<html" in api.get("/", follow_redirects=True).text
    assert api.post("/api/deployments/filter", auth=None).status_code == 401
    (deployment,) = api.post("/api/deployments/filter").json()

    # Two runs that are long overdue, as after an outage: one of a day with data, and one of a day without.
    for back in (29, 28):
        due = datetime.combine(today - timedelta(back), datetime.min.time(), ZoneInfo(ZONE))
        state = {"type": "SCHEDULED", "state_details": {"scheduled_time": due.isoformat()}}
        api.post(f"/api/deployments/{deployment['id']}/create_flow_run", json={"state": state}).raise_for_status()

    def ended():
        runs = api.post("/api/flow_runs/filter", json={"sort": "EXPECTED_START_TIME_ASC"}).json()
        return [each for each in runs if each["end_time"]]

    assert serving.until(lambda: len(ended()) >= 3) is None, serving.err.read_text()
    late, empty, fired = ended()[:3]
    assert [each["state_name"] for each in (late, empty, fired)] == ["Completed", "NoData", "Completed"]
    due = datetime.fromisoformat(fired["expected_start_time"]).astimezone(ZoneInfo(ZONE)).date()
    assert fired["auto_scheduled"]
    landed = ask("select doc_id, window_start from documents order by 1")[:2]
    assert landed == [
        (str(day), datetime.combine(day, datetime.min.time(), ZoneInfo(ZONE)))
        for day in (today - timedelta(30), due - timedelta(1))
    ]
    shown = api.post("/api/artifacts/filter", json={"artifacts": {"flow_run_id": {"any_": [fired["id"]]}}}).json()
    assert [each["data"] for each in shown if each["type"] == "progress"] == [100]
    assert any("1 of 1 row explained" in str(each["data"]) for each in shown)

    serving.process.terminate()
    assert serving.until() in (0, 130) and "Traceback" not in serving.err.read_text()
    wait_for(lambda: not serving.survivors())
    assert serving.hosts == {"127.0.0.1"} and secret.with_name("prefect.db").exists()


def test_with_a_work_pool_it_deploys_and_exits(saliency, prefect_server, config, tmp_path):
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.actions import WorkPoolCreate

    assert "absolute path" in saliency("schedule", config(), "--work-pool=gpus").err
    path = config(corpus=f"{tmp_path}/logs/{{date}}.jsonl", store=f"{tmp_path}/store", cron="0 2 * * *")
    assert "no work pool 'gpus'" in saliency("schedule", path, "--work-pool=gpus").err
    template = {"job_configuration": {"env": "{{ env }}"}, "variables": {"properties": {"env": {"type": "object"}}}}
    with get_client(sync_client=True) as client:
        client.create_work_pool(WorkPoolCreate(name="gpus", type="process", base_job_template=template))
        assert [saliency("schedule", path, "--work-pool=gpus").status for _ in range(2)] == [0, 0]
        deployed = client.read_deployment_by_name("saliency-scheduled-audit/nightly")
    (schedule,) = (each.schedule for each in deployed.schedules)
    assert (schedule.cron, schedule.timezone, deployed.work_pool_name) == ("0 2 * * *", ZONE, "gpus")
    assert deployed.entrypoint == "saliency_ops.flows.scheduled.scheduled_audit"
    assert deployed.job_variables["env"]["DO_NOT_TRACK"] == "1"
    assert os.environ["PREFECT_API_AUTH_STRING"] not in deployed.model_dump_json()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cron": None}, "The key cron in nightly.toml is required"),
        ({"timezone": "Mars"}, "time zone 'Mars' is unknown"),
        ({"corpus": "logs/all.jsonl"}, "Every window would read all of"),
        ({"corpus": "lgos/{date}.jsonl"}, "lgos does not exist"),
        ({"explainer": "gradcma"}, "gradcma"),
        ({"limit": 5}, "audits each window whole"),
    ],
)
def test_a_config_that_cannot_work_is_refused_before_the_first_run(saliency, config, changes, message):
    result = saliency("schedule", config(**changes))
    assert result.status == 2 and message in result.err


@pytest.mark.parametrize("cron", ["at two", "", "0 24 * * *", "0 2 * *", "H 2 * * *", "R 2 * * *", "0 2 30 2 *"])
def test_a_bad_cron_line_is_refused_before_the_model_is_looked_for(saliency, config, cron):
    result = saliency("schedule", config(cron=cron, model="./missing"))
    assert result.status == 2 and f"cron cannot be {cron!r}" in result.err


@pytest.mark.parametrize("cron", ["@daily", "*/15 9-17 * * MON-FRI", "0 2 L * *", "0 2 29 2 *", "0 2 * * 1#2"])
def test_a_good_cron_line_passes(saliency, config, cron):
    assert "audits each window whole" in saliency("schedule", config(cron=cron, limit=5)).err
