"""A new stage is a class, a line in the list, a schema and a view. Everything else follows from those."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from saliency_ops import sql
from saliency_ops.tasks.audit.stage import Output, WorkerStage
from saliency_ops.tasks.audit.stages import BRANCHES, STAGES
from saliency_ops.tasks.runtime import NO_TELEMETRY
from saliency_ops.tasks.store import TABLES
from support.commands import wait_for
from support.rows import modified
from support.tiny import reviews

STORE = Path("saliency-store")
ROWS = [{"id": f"d{index}", "text": text} for index, text in enumerate(reviews()[:6])]
OPTIONS = "corpus.jsonl", "--id=id", "--name=reviews", "--explainer=gradcam", "--shard-size=2"
SCHEMA = pa.schema({"run_id": pa.string(), "row_index": pa.int64(), "shout": pa.string()})
VIEW = """create or replace temp view shouts as
select run_id, audit, model, window_start, row_index, shout from _stored('shouts') inner join runs using (run_id);"""


class Shouts(WorkerStage):
    name, activity = "shouts", "Shouting"
    full_at = None

    def outputs(self, run):
        results = run.plan.paths.results("shouts")
        return [
            Output(results.numbered("shouts", shard), "shouts", job=shard, rows=run.plan.rows(shard))
            for shard in run.plan.shards
        ]

    def perform(self, worker, run, job):
        if job.number == self.full_at:
            raise OSError(28, "No space left on device")
        items = worker.read(run, job.rows).items()
        rows = [{"row_index": row, "shout": item.staged["text"].upper()} for row, item in items]
        run.write(job.outputs[0].path, "shouts", rows)


@pytest.fixture
def add_stage(monkeypatch):
    definitions, stage = sql.definitions(), Shouts()

    def add():
        STAGES.append(stage), BRANCHES.append([stage])
        monkeypatch.setitem(TABLES, "shouts", SCHEMA)
        monkeypatch.setattr(sql, "definitions", lambda: definitions + VIEW)
        return stage

    yield add
    STAGES.remove(stage), BRANCHES.remove([stage])


@pytest.mark.slow
def test_a_toy_stage_is_resumed_verified_repaired_pruned_and_forgotten(add_stage, audit, corpus, saliency, ask):
    def shouts():
        return [shout for (shout,) in ask("select shout from shouts order by row_index")]

    def stored():
        return [shout for path in files() for shout in pq.read_table(path)["shout"].to_pylist()]

    def files():
        return modified(STORE, "runs/*/results/shouts/**/*.parquet")

    expected = [row["text"].upper() for row in ROWS]
    corpus(ROWS)
    audit(*OPTIONS)
    stage = add_stage()
    assert shouts() == [] and saliency("verify", "--dry-run").status == 0  # the store is older than the stage

    stage.full_at = 2
    with pytest.raises(AssertionError, match="No space left"):
        audit(*OPTIONS)
    finished, stage.full_at = files(), None
    assert len(finished) == 2 and shouts() == []
    audit(*OPTIONS)
    assert finished.items() <= files().items() and shouts() == expected

    (damaged := min(files())).write_bytes(b"torn")
    assert str(damaged.relative_to(STORE)) in saliency("verify", "--dry-run").out
    assert saliency("verify", "--workers=0").status == 0 and shouts() == expected and not damaged.exists()

    Path("ids.txt").write_text("d3")
    saliency("forget", "--ids=ids.txt")
    assert shouts() == expected[:3] + expected[4:] and sorted(stored()) == sorted(shouts())

    corpus(ROWS[:2])
    audit(*OPTIONS)
    saliency("prune", "--grace=0")
    assert shouts() == stored() == expected[:2]


def test_the_flow_runs_from_plain_parameters(prefect_server, corpus, tiny_model, ask):

    from saliency_ops.flows.audit import audit

    settings = {"corpus": corpus(ROWS), "model": str(tiny_model), "explainer": "gradcam", "games": 0, "workers": 0}
    settings |= {"trials": 0}
    state = audit(settings | {"no_report": True}, return_state=True)
    assert state.is_completed() and ask("select count(*) from documents") == [(6,)]
    assert list(audit.parameters.properties) == ["settings"]
    assert audit.parameters.definitions["AuditSettings"]["required"] == ["model"]


@pytest.mark.slow
def test_a_deployment_of_the_flow_runs_with_what_prefects_form_sends(prefect_server, corpus, tiny_model, ask, spawn):
    from prefect.client.orchestration import get_client
    from prefect.client.schemas.filters import FlowRunFilter
    from prefect.types.entrypoint import EntrypointType

    from saliency_ops.flows.audit import audit

    fields = audit.parameters.definitions["AuditSettings"]["properties"]
    form = {name: field.get("default") for name, field in fields.items()}
    form |= {"corpus": [corpus(ROWS)], "model": str(tiny_model), "explainer": ["gradcam"], "games": 2, "workers": 0}
    form |= {"judge": "none"}
    deployment = audit.to_deployment("by-hand", entrypoint_type=EntrypointType.MODULE_PATH).apply()
    with get_client(sync_client=True) as client:
        run = client.create_flow_run_from_deployment(deployment, parameters={"settings": form})
        variables = {"PREFECT__FLOW_RUN_ID": str(run.id), **NO_TELEMETRY}
        engine = spawn("-m", "prefect.engine", program="python", variables=variables)
        assert engine.until() == 0, engine.err.read_text()
        assert client.read_flow_run(run.id).state.is_completed() and ask("select count(*) from documents") == [(6,)]

        def task_names():
            return {each.name.rpartition("-")[0] for each in client.read_task_runs(flow_run_filter=own)}

        own = FlowRunFilter(id={"any_": [run.id]})
        wait_for(lambda: task_names() >= {stage.name for stage in STAGES})


def test_a_run_with_metrics_and_no_games_has_a_report(audit, corpus, ask):
    audit(corpus(ROWS), "--explainer=gradcam", "--games=2", "--metric=aopc", "--metrics-only", report=True)
    (page,) = STORE.glob("runs/*/report.html")
    assert "The two games were not played" in page.read_text() and ask("from game_steps") == []
