"""What the files in infra/ say to run, read from those files."""

import json
import re
import shlex
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from benchmarks.common.data import ROOT

_INFRA = ROOT / "infra"
_DOCKERFILE = (_INFRA / "Dockerfile").read_text().replace("\\\n", "")
IMAGE_VARIABLES = dict(pair.split("=") for line in re.findall(r"(?m)^ENV (.*)", _DOCKERFILE) for pair in line.split())
# The files that the image's RUN lines write, with their text.
IMAGE_FILES = {path: f"{text}\n" for text, path in re.findall(r'echo "(.*?)" >(\S+)', _DOCKERFILE)}
ENTRY_POINT = shlex.split(yaml.safe_load((_INFRA / "rayjob.yaml").read_text())["spec"]["entrypoint"])


@dataclass(frozen=True)
class Service:
    command: list[str]
    health_check: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    networks: list[str] = field(default_factory=lambda: ["default"])
    needs: list[str] = field(default_factory=list)  # the services that must be healthy before it starts
    restarts: bool = False
    shm_size: str = "64m"
    config_path: str | None = None


def compose_services(dotenv: Mapping[str, str]) -> dict[str, Service]:
    """As Compose reads them beside a file .env with these variables. Volumes are left out: no folder is shared."""
    return {
        name: Service(
            command=shlex.split(service.get("command", "")),
            health_check=service["healthcheck"]["test"][1:],
            variables={
                key: dotenv[key] if value is None else _interpolated(value, dotenv)
                for key, value in service["environment"].items()
                if value is not None or key in dotenv
            },
            networks=service.get("networks", ["default"]),
            needs=list(service.get("depends_on", [])),
            restarts=service.get("restart") == "unless-stopped",
            shm_size=service.get("shm_size", Service.shm_size),
            config_path=next((each["target"] for each in service.get("configs", [])), None),
        )
        for name, service in yaml.safe_load((_INFRA / "compose.yaml").read_text())["services"].items()
    }


def audit_config(changes: Mapping[str, Any]) -> str:
    """audit.toml, as a user would edit it. Its values are spelled alike in JSON."""
    config = tomllib.loads((_INFRA / "audit.toml").read_text()) | dict(changes)
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in config.items())


def _interpolated(text: str, dotenv: Mapping[str, str]) -> str:
    def value(found: re.Match[str]) -> str:
        name, kind, default = found.groups()
        return dotenv[name] if kind == "?" else dotenv.get(name, default)

    return re.sub(r"\$\{(\w+):([?-])(.*?)\}", value, text)
