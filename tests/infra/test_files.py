"""The files in infra/ agree with the command line, Ray, Prefect and the pinned versions."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from argparse import ArgumentParser
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

import pytest
import yaml

from saliency_ops.explainers.specs import parse_specs
from saliency_ops.flows.options import read_settings
from saliency_ops.tasks.runtime import NO_TELEMETRY
from saliency_ops.tasks.settings import BackfillSettings, ScheduleSettings

ROOT = Path(__file__).resolve().parents[2]
INFRA = ROOT / "infra"
DOCKERFILE = (INFRA / "Dockerfile").read_text().replace("\\\n", "")
IMAGE_VARIABLES = dict(
    pair.split("=") for line in re.findall(r"^ENV (.*)", DOCKERFILE, re.MULTILINE) for pair in line.split()
)
SERVICES = yaml.safe_load((INFRA / "compose.yaml").read_text())["services"]
JOB = yaml.safe_load((INFRA / "rayjob.yaml").read_text())["spec"]
CLUSTER = JOB["rayClusterSpec"]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def parse(words):
    program, name, *arguments = words
    assert program == "saliency"
    parser = ArgumentParser(allow_abbrev=False)
    import_module(f"saliency_ops.flows.commands.{name}").configure(parser)
    return parser.parse_intermixed_args(arguments)


def in_the_scheduler(command):
    """Its arguments, with the config file where the checkout has it."""
    (config,) = SERVICES["scheduler"]["configs"]
    assert config["target"] in command
    return parse([str(INFRA / "audit.toml") if word == config["target"] else word for word in shlex.split(command)])


@pytest.fixture
def schedule():
    return read_settings(in_the_scheduler(SERVICES["scheduler"]["command"]), ScheduleSettings)


def test_the_scheduler_audits_yesterday_and_the_two_days_before(schedule):
    windows = schedule.backfill(datetime(2026, 2, 1, 2, 30, tzinfo=UTC), None).windows()
    assert list(map(str, windows)) == ["2026-01-29", "2026-01-30", "2026-01-31"]
    assert len(parse_specs(schedule.explainer, 6)) == 2


def test_the_manuals_backfill_takes_the_schedulers_config():
    (command,) = re.findall(r"exec scheduler (saliency backfill .*)", (ROOT / "docs/guides/deployment.md").read_text())
    assert len(read_settings(in_the_scheduler(command), BackfillSettings).windows()) == 31


def test_the_example_config_names_composes_cluster_and_volumes(schedule):
    assert schedule.address == f"http://ray-head:{SERVICES['ray-head']['ports'][0].rpartition(':')[2]}"
    for name in ("scheduler", "ray-head", "ray-worker"):
        corpus, *volumes = SERVICES[name]["volumes"]
        assert Path(schedule.corpus[0]).is_relative_to(corpus["target"])
        assert f"store:{schedule.store}" in volumes


def test_the_jobs_entrypoint_parses_and_can_fill_its_gpus():
    settings = read_settings(parse(shlex.split(JOB["entrypoint"])), BackfillSettings)
    assert len(settings.windows()) == 31 + 28 + 31
    assert len(parse_specs(settings.explainer, 6)) == 1
    (group,) = CLUSTER["workerGroupSpecs"]
    gpus = group["template"]["spec"]["containers"][0]["resources"]["limits"]["nvidia.com/gpu"]
    assert settings.workers * settings.gpus_per_worker == group["maxReplicas"] * gpus


def test_the_images_extras_exist():
    """pip only warns of an unknown one."""
    (extras,) = re.findall(r"/src\[(.*?)\]", DOCKERFILE)
    assert set(extras.split(",")) <= PROJECT["project"]["optional-dependencies"].keys()


def test_the_build_context_has_every_source_folder():
    lines = (INFRA / "Dockerfile.dockerignore").read_text().splitlines()
    packages = [path.parent.name for path in ROOT.glob("*/__init__.py") if path.parent.name != "benchmarks"]
    needed = [*packages, "pyproject.toml", "setup.py", PROJECT["project"]["readme"]]
    assert {f"!{name}" for name in needed} <= set(lines)


def test_the_image_turns_off_the_telemetry_that_the_command_does():
    """`ray start` and `prefect server start` do not pass through our command."""
    assert NO_TELEMETRY.items() <= IMAGE_VARIABLES.items()
    assert f"{IMAGE_VARIABLES['HOME']}/ray_bootstrap_config.yaml" in DOCKERFILE


def test_compose_passes_on_the_key_of_the_pseudonyms():
    """Without it they would be made with no key, and no error would say so."""
    assert all("SALIENCY_REDACT_KEY" in SERVICES[name]["environment"] for name in ("scheduler", "ray-head"))


def test_compose_publishes_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports and all(port.startswith("127.0.0.1:") for port in ports)


def test_the_job_names_the_images_ray():
    assert f"ray=={CLUSTER['rayVersion']}" in (INFRA / "constraints.txt").read_text().split()


def test_the_job_needs_a_token_and_gives_its_gpus_back():
    assert CLUSTER["authOptions"] == {"mode": "token"}
    assert JOB["shutdownAfterJobFinishes"] is True
    assert JOB["activeDeadlineSeconds"] > 0


@pytest.fixture
def evaluate(tmp_path):
    """An expression's value in another process. Ray and Prefect keep the settings that they find at import."""

    def value(imports, expression):
        script = f"import json; {imports}; print(json.dumps({expression}))"
        variables = os.environ | NO_TELEMETRY | {"PREFECT_HOME": str(tmp_path)}
        return json.loads(subprocess.check_output([sys.executable, "-c", script], env=variables))

    return value


def test_prefect_knows_the_settings(evaluate):
    """It ignores a misspelt one, which for the password would leave the server open."""
    known = evaluate("from prefect.settings import Settings, legacy", "list(legacy._get_valid_setting_names(Settings))")
    variables = set(IMAGE_VARIABLES).union(*(service["environment"] for service in SERVICES.values()))
    assert {name for name in variables if name.startswith("PREFECT_")} <= set(known)


@pytest.mark.slow
def test_prefect_takes_the_example_as_a_deployment(evaluate, schedule):
    trigger = evaluate(
        "from saliency_ops.flows.scheduled import ScheduleSettings, deployment",
        f"deployment('reviews', ScheduleSettings.model_validate_json({schedule.model_dump_json()!r}))"
        ".schedules[0].schedule.model_dump()",
    )
    assert (trigger["cron"], trigger["timezone"]) == ("30 2 * * *", "UTC")


def test_ray_start_takes_the_flags(evaluate):
    known = evaluate("from ray.scripts.scripts import start", "[flag for each in start.params for flag in each.opts]")
    flags = re.findall(r"--[\w-]+", f"{SERVICES['ray-head']['command']} {SERVICES['ray-worker']['command']}")
    for group in [CLUSTER["headGroupSpec"], *CLUSTER["workerGroupSpecs"]]:
        flags += [f"--{name}" for name in group["rayStartParams"]]
    assert set(flags) <= set(known)


def test_rays_autoscaler_reads_one_to_eight_gpus_and_a_head_without_actors(evaluate):
    resource = {"metadata": {"name": "backfill", "namespace": "default"}, "spec": CLUSTER}
    config = evaluate(
        "from ray.autoscaler._private.kuberay import autoscaling_config",
        f"autoscaling_config._derive_autoscaling_config_from_ray_cr({resource!r})",
    )
    head, gpu = config["available_node_types"].values()
    assert head["resources"]["CPU"] == 0
    assert (gpu["min_workers"], gpu["max_workers"], gpu["resources"]["GPU"]) == (1, 8, 1)
