"""transformers-interpret or Interpreto beside us, in fp32 on SST-2. It takes the Python of that tool's environment."""

import argparse
import json
import subprocess
from functools import partial
from pathlib import Path

from benchmarks.common.data import DISTILBERT
from benchmarks.common.machine import machine
from benchmarks.common.timing import race
from benchmarks.speed.workloads import corpus
from saliency_ops import Explainer

SAMPLES = 10
DOCUMENTS = {"integrated-gradients": 8, "leave-one-out": 8, "grad-x-activation": 64}


def ask(tool: subprocess.Popen[str], name: str, texts: list[str]) -> None:
    assert tool.stdin and tool.stdout
    print(json.dumps([name, texts]), file=tool.stdin, flush=True)
    if tool.stdout.readline() != f"{len(texts)}\n":
        raise SystemExit(f"The tool failed at {name}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tool", choices=["transformers-interpret", "interpreto"])
    parser.add_argument("python")
    parser.add_argument("--model", default=DISTILBERT)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    print(machine())
    child = Path(__file__).with_name("other_tools_child.py")
    command = [options.python, child, options.tool, options.model, str(SAMPLES)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as tool:
        if not (tool.stdout and (names := tool.stdout.readline())):
            raise SystemExit("The tool did not start.")
        for name in json.loads(names):
            spec = f"{name}:samples={SAMPLES}" if name == "integrated-gradients" else name
            explainer, texts = Explainer(options.model, [spec], "fp32"), corpus("sst2")[: DOCUMENTS[name]]
            ask(tool, name, texts[:1])  # a warm-up
            contenders = {"ours": partial(explainer.explain, texts), "theirs": partial(ask, tool, name, texts)}
            seconds = race(contenders, options.rounds)
            print(f"{spec}, {len(texts)} texts: {seconds['theirs'] / seconds['ours']} {options.tool}", flush=True)


if __name__ == "__main__":
    main()
