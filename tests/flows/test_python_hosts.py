"""`audit` inside a user's own program, on real Ray and Prefect, watched from outside."""

import json
import stat
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support.commands import wait_for

HOSTS = Path(__file__).with_name("hosts")


def finish(program):
    assert program.until() == 0, program.err.read_text()
    assert {host.removeprefix("::ffff:") for host in program.hosts} == {"127.0.0.1"}
    return json.loads(program.out.read_text().splitlines()[-1])


@pytest.mark.slow
def test_in_a_users_flow_it_is_a_subflow_and_works_on_their_cluster(spawn, tiny_model):
    variables = {"DO_NOT_TRACK": "1", "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false"}
    program = spawn(HOSTS / "in_a_flow.py", tiny_model, program="python", variables=variables)
    commands = set()

    def look():
        for process in program.survivors():
            with suppress(psutil.Error):
                commands.update(process.cmdline())

    program.until(look)
    facts = finish(program)
    assert facts.pop("actors") in (1, 2)  # while two jobs wait, the pool asks for one actor more than fit
    assert facts == {"sum": 3, "subflows": [["saliency-audit", "Completed"]], "rows": [[4]]}
    assert "saliency_ops.tasks.runtime.janitor" in commands and "saliency_ops.flows.server" not in commands
    assert list(Path("saliency-store").glob(".*")) == []


@pytest.mark.slow
def test_in_a_thread_of_a_script_that_imported_ray_and_prefect_it_stays_on_loopback_and_changes_nothing(
    spawn, tiny_model
):
    program = spawn(HOSTS / "in_a_thread.py", tiny_model, program="python", own_prefect=True)
    facts = finish(program)
    assert facts.pop("after") == facts.pop("before")
    assert facts == {"bystander": None, "sum": 3, "rows": [[4]]}
    assert "Traceback" not in program.err.read_text() and "Flow run" not in program.err.read_text()


@pytest.mark.slow
def test_the_copy_of_the_rows_is_private_and_goes_when_the_process_is_killed(spawn, tiny_model, tmp_path):
    (temporary := tmp_path / "temporary").mkdir()
    script = f"from saliency_ops import audit; audit(['my secret'], {str(tiny_model)!r}, workers=0)"
    program = spawn("-c", script, program="python", own_prefect=True, variables={"TMPDIR": str(temporary)})
    assert program.until(lambda: list(temporary.glob("*/frame-*"))) is None
    (copy,) = temporary.glob("*/frame-*")
    assert b"my secret" in copy.read_bytes() and stat.S_IMODE(copy.parent.stat().st_mode) == 0o700
    program.process.kill()
    assert wait_for(lambda: not copy.parent.exists())
