"""The two servers that are not in our image, from conda-forge: PostgreSQL, and SeaweedFS as S3."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

from benchmarks.cluster.infra import Service
from benchmarks.common.data import ROOT

TOOLS = ROOT / ".cluster-tools"
S3_PORT, ORDERS = 8333, "/etc/orders.json"
_PACKAGES = ["postgresql=18", "seaweedfs=4"]
_BEHIND_THE_GATE = 8334
# What the postgres image does with its variables.
_POSTGRES = """
set -e
echo "$POSTGRES_PASSWORD" >password
initdb --pgdata=data --username="$POSTGRES_USER" --pwfile=password --auth=scram-sha-256 --encoding=UTF8 --no-sync
echo "host all all all scram-sha-256" >>data/pg_hba.conf
echo "create database $POSTGRES_DB" | postgres --single -D data postgres
exec postgres -D data -h '*'
"""
# Only S3 asks for credentials, so SeaweedFS listens on the host's loopback and the gate passes on that one port.
_SEAWEEDFS = f"""
weed server -dir=. -ip=127.0.0.1 -master.telemetry=false -master.raftHashicorp -master.volumeSizeLimitMB=256 \
    -volume.max=64 -volume.minFreeSpace=0 -s3 -s3.port={_BEHIND_THE_GATE} -s3.port.iceberg=0 >>seaweedfs.log 2>&1 &
exec python {Path(__file__).with_name("gate.py").resolve()} {S3_PORT} {_BEHIND_THE_GATE} {ORDERS}
"""


def micromamba() -> str | None:
    return os.environ.get("MAMBA_EXE") or shutil.which("micromamba")


def install() -> None:
    stamp = TOOLS / "installed.json"
    if not (stamp.exists() and json.loads(stamp.read_text()) == _PACKAGES):
        shutil.rmtree(TOOLS, ignore_errors=True)
        options = ["--yes", "--quiet", f"--prefix={TOOLS}", "--override-channels", "--channel=conda-forge"]
        subprocess.run([str(micromamba()), "create", *options, *_PACKAGES], check=True)
        stamp.write_text(json.dumps(_PACKAGES))


def postgres(composed: Service) -> Service:
    return replace(composed, command=["sh", "-c", _POSTGRES])


def seaweedfs(access_key: str, secret_key: str) -> Service:
    return Service(
        command=["sh", "-c", _SEAWEEDFS],
        health_check=["wget", "--quiet", "--tries=1", "--output-document=-", f"http://127.0.0.1:{S3_PORT}/status"],
        variables={"AWS_ACCESS_KEY_ID": access_key, "AWS_SECRET_ACCESS_KEY": secret_key},  # it admits only these
    )
