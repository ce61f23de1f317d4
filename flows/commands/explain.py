"""Explain one text in this process, and show it highlighted."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from saliency_ops.errors import InputError
from saliency_ops.flows.options import add_options, read_settings
from saliency_ops.tasks.corpus.labels import find_class
from saliency_ops.tasks.settings import Explaining
from saliency_ops.tasks.terminal import notice, printable, waiting

if TYPE_CHECKING:
    from saliency_ops.explanation import Explanation

_LISTED_WORDS = 5


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("text", metavar="TEXT", help="the text; - for stdin")
    add_options(parser, Explaining)
    parser.add_argument("--target", metavar="predicted|CLASS", default="predicted", help="the class to explain")


def run(arguments: Namespace) -> None:
    settings = read_settings(arguments, Explaining)
    text = sys.stdin.read().removesuffix("\n") if arguments.text == "-" else arguments.text
    if not text.strip():
        raise InputError("The text is empty.")
    with waiting("Loading the model"), warnings.catch_warnings(record=True) as caught:
        from saliency_ops.api import Explainer

        explainer = Explainer(explainers=settings.explainer, **settings.model_dump(exclude={"explainer"}))
    for warning in caught:
        notice(str(warning.message))
    typed = arguments.target
    target = None if typed == "predicted" else find_class(typed, explainer.classes, f"--target {typed}")
    _show(explainer.explain([text], target)[0])


def _show(explanation: "Explanation") -> None:
    from saliency_ops.explanation import AGAINST, FOR, heading, highlights

    console = Console(soft_wrap=True)
    console.print(Text(printable(heading(explanation))))
    for explainer in explanation.scores:
        line = Text("  ")
        for piece, strength in highlights(explanation, explainer):
            # Black on a tint of white reads the same on dark and light terminals.
            tint = (round(255 - abs(strength) * (255 - level)) for level in (FOR if strength > 0 else AGAINST))
            line.append(printable(piece), "#000000 on #{:02x}{:02x}{:02x}".format(*tint))
        console.print(Text(f"\n{explainer}", "bold"), line, sep="\n")
        ranked = sorted(explanation.word_scores(explainer), key=lambda item: -abs(item[1]))
        for side, sign in ("for", 1), ("against", -1):
            if words := [f"{word} {score:+.3g}" for word, score in ranked if score * sign > 0][:_LISTED_WORDS]:
                console.print(Text(printable(f"  {side} {explanation.target}: {', '.join(words)}")))
