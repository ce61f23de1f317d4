"""The datasets library against a Hub on loopback. It reads the address at import, hence the process."""

import json
import os
import subprocess
import sys

import pyarrow.parquet as pq

from support.forms import arrow
from support.hub import CARD, mock_hub

SCRIPT = """
import json, sys
from saliency_ops.flows.cli import main

for arguments in json.loads(sys.argv[1]):
    main(["inspect", *arguments, "--format=json"])
    print("END", flush=True), print("END", file=sys.stderr, flush=True)
"""


def test_a_data_set_is_read_as_typed_with_its_class_names_or_refused_with_the_choices(tmp_path):
    rows, name = [{"text": "good", "label": 1}, {"text": "bad", "label": 0}], "hf://datasets/acme/reviews"
    files = {
        "README.md": CARD.encode(),
        "en/train.parquet": arrow(rows, pq.write_table),
        "en/test.parquet": arrow(rows[1:], pq.write_table),
        "de/train.csv": b"text,label\n007,1\nNA,0\n",
    }
    read = [[name, "--subset=en", "--split=test"], [f"{name}@main", "--subset=de"], [f"{name}/en/train.parquet"]]
    refused = {"--subset: 'en', 'de'": [name], "--split: train, test": [name, "--subset=en"], "HF_TOKEN": [f"{name}x"]}
    with mock_hub("acme/reviews", files) as url:
        variables = os.environ | {
            "HF_ENDPOINT": url,
            "HF_HUB_OFFLINE": "0",
            "HF_HOME": str(tmp_path),
            "HF_HUB_CACHE": str(tmp_path),
        }
        command = [sys.executable, "-c", SCRIPT, json.dumps([*read, *refused.values()])]
        result = subprocess.run(
            command, env=variables | {"no_proxy": "127.0.0.1"}, capture_output=True, text=True, check=True
        )
    assert all(result.stdout.split("END\n")[:3]), result.stderr
    found = [json.loads(each) for each in result.stdout.split("END\n")[:3]]
    assert [[row["text"] for row in each["first_rows"]] for each in found] == [["bad"], ["007", "NA"], ["good", "bad"]]
    assert found[1]["class_names"] == {"0": "negative", "1": "positive"}
    assert all(part in message for part, message in zip(refused, result.stderr.split("END\n")[3:], strict=False))
