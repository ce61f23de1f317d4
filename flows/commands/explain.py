"""Explain one text, pair or image in this process. A text is shown highlighted, and an image's heat maps are saved."""

import sys
import warnings
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from rich.console import Console
from rich.text import Text

from saliency_ops.basics.errors import InputError
from saliency_ops.flows.options import add_options, read_settings
from saliency_ops.problems.pictures import SUFFIXES
from saliency_ops.tasks.corpus.labels import find_class
from saliency_ops.tasks.runtime import notice, printable, waiting
from saliency_ops.tasks.settings import Explaining, option
from saliency_ops.tasks.settings.redacting import Redacting

if TYPE_CHECKING:
    from saliency_ops.rendering.explanation import Explanation, Piece

_LISTED_WORDS = 5


class ExplainSettings(Explaining):
    """One text is quick in any precision, so it gets the exact one."""

    precision: Literal["auto", "fp32", "tf32", "bf16", "fp16", "int8"] = option(
        "fp32", None, "auto is bf16 where the hardware has it"
    )
    student: str | None = option(None, "FILE", "a saved student, for the explainer learned")


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "text",
        metavar="TEXT",
        help="the text, before any --class, or - for stdin; for an image model, the image's file",
    )
    parser.add_argument("--text-pair", metavar="TEXT", help="the second text of a pair, or a question's context")
    add_options(parser, ExplainSettings, without=Redacting.model_fields)  # it stores nothing
    parser.add_argument(
        "--target", metavar="predicted|CLASS", action="append", help="the class to explain; may be repeated"
    )
    parser.add_argument(
        "--unit",
        choices=["auto", "word", "sentence"],
        default="auto",
        help="what gets a score; auto is words, after the strongest sentences of a long text",
    )
    parser.add_argument("--out", metavar="FILE.png", type=Path, help="for the heat maps (default: NAME-saliency.png)")


def run(arguments: Namespace) -> None:
    settings = read_settings(arguments, ExplainSettings)
    text = sys.stdin.read().removesuffix("\n") if arguments.text == "-" else arguments.text
    if not text.strip():
        raise InputError("The text is empty.")
    out = arguments.out or Path(f"{Path(text).stem}-saliency.png")
    if (
        out.suffix.lower() != ".png"
        or not out.parent.is_dir()
        or (arguments.out and out.resolve() == Path(text).resolve())
    ):
        raise InputError(f"--out must be a .png file in a folder that exists, and not the image itself: {out}.")
    explanations = _explain(settings, text if arguments.text_pair is None else (text, arguments.text_pair), arguments)
    if explanations[0].image:
        if arguments.unit != "auto":
            raise InputError("--unit is for texts, and this model reads images.")
        _save(explanations, out)
        return
    if text.lower().endswith(SUFFIXES):
        notice("This model reads text, so it was given the file's name. Images need a ViT or DeiT classifier.")
    if arguments.out:
        notice("--out is for images, so nothing is written.")
    for index, explanation in enumerate(explanations):
        print(end="\n" if index else "")
        _show(explanation, arguments.unit)


def _explain(settings: Explaining, row: str | tuple[str, str], arguments: Namespace) -> list["Explanation"]:
    with _warnings_as_notices(), waiting("Loading the model"):
        from saliency_ops.api import Explainer

        options = settings.model_dump(exclude={"explainer", "threshold", "class_", *Redacting.model_fields})
        options |= {"classes": settings.class_, "threshold": settings.choices().thresholds}
        explainer = Explainer(explainers=settings.explainer or None, **options)
    typed = arguments.target or ["predicted"]
    names = [find_class(each, explainer.classes, f"--target {each}") for each in typed if each != "predicted"]
    with _warnings_as_notices():
        found = explainer.explain([row]) if "predicted" in typed else []
        if found and found[0].entities is not None:  # it has those of every class
            return found
        names = [*(name for each in found for name in each.predicted_classes), *names]
        done = {each.target for each in found}
        return found + [explainer.explain([row], name)[0] for name in dict.fromkeys(names) if name not in done]


@contextmanager
def _warnings_as_notices() -> Iterator[None]:
    with warnings.catch_warnings(record=True) as caught:
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        notice(message)


def _show(explanation: "Explanation", unit: str) -> None:
    from saliency_ops.rendering.explanation import heading, is_long

    console = Console(soft_wrap=True)
    console.print(Text(printable(heading(explanation))))
    for entity in explanation.entities or []:
        console.print()
        _show(entity, unit)
    for explainer in explanation.scores if explanation.entities is None else ():
        console.print(Text(explainer if explanation.span else f"\n{explainer}", "bold"))
        if unit == "sentence":
            lines = [*_every_sentence(explanation, explainer)]
        else:
            lines = [*_strongest_sentences(explanation, explainer)] if unit == "auto" and is_long(explanation) else []
            lines += _words(explanation, explainer)
        for line in lines:
            console.print(line)


def _words(explanation: "Explanation", explainer: str) -> Iterator[Text]:
    from saliency_ops.rendering.explanation import highlights, sides

    for pieces in highlights(explanation, explainer):
        yield Text.assemble("  ", *((printable(piece.labelled), _style(piece)) for piece in pieces))
    ranked = sorted(explanation.word_scores(explainer), key=lambda item: -abs(item[1]))
    for side, sign in sides(explanation):
        if words := [f"{word} {score:+.3g}" for word, score in ranked if score * sign > 0][:_LISTED_WORDS]:
            yield Text(printable(f"  {side}: {', '.join(words)}"))
    if explanation.span and (share := explanation.own_share(explainer)) is not None:
        yield Text(f"  {share:.0%} of the evidence is in its own words")


def _every_sentence(explanation: "Explanation", explainer: str) -> Iterator[Text]:
    from saliency_ops.rendering.explanation import Piece

    scored = explanation.sentence_scores(explainer)
    largest = max((abs(score) for _, score in scored), default=0) or 1
    for sentence, score in scored:
        yield _sentence(sentence, score, _style(Piece(sentence, score / largest)))


def _strongest_sentences(explanation: "Explanation", explainer: str) -> Iterator[Text]:
    from saliency_ops.rendering.explanation import strongest_sentences

    for side, sentences in strongest_sentences(explanation, explainer).items():
        yield Text(printable(f"  The strongest sentences {side}:"))
        yield from (_sentence(sentence, score) for sentence, score in sentences)
    yield Text()


def _sentence(sentence: str, score: float, style: str = "") -> Text:
    return Text.assemble(f"  {score:+9.3g}  ", (printable(" ".join(sentence.split())), style))


def _style(piece: "Piece") -> str:
    from saliency_ops.rendering.overlays import AGAINST, FOR

    if not piece.is_read:
        return "dim italic"
    # Black on a tint of white reads the same on dark and light terminals.
    tint = (round(255 - abs(piece.strength) * (255 - level)) for level in (FOR if piece.strength > 0 else AGAINST))
    return "#000000 on #{:02x}{:02x}{:02x}".format(*tint)


def _save(explanations: list["Explanation"], out: Path) -> None:
    """A row for each explainer: the image, and then each class."""
    from saliency_ops.rendering.explanation import heading
    from saliency_ops.rendering.overlays import side_by_side

    first = explanations[0]
    assert first.image is not None
    rows = [
        [
            (f"Predicted:\n{first.predicted}", first.image),
            *(
                (f"{spec}\n{each.target}{f', not {each.foil}' if each.foil else ''}", each.overlay(spec))
                for each in explanations
            ),
        ]
        for spec in first.scores
    ]
    side_by_side(rows).save(out)
    print(printable(heading(first)), printable(f"Wrote {out}"), sep="\n")
