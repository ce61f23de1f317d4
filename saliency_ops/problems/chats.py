"""Put a prompt into a language model's chat template, if it has one."""

from dataclasses import replace
from typing import Any

from jinja2 import TemplateError

from saliency_ops.basics.errors import InputError, first_line
from saliency_ops.problems.frames import CLASS, TEXT, Frame

_SLOT, _ANSWER = "\ue000", "\ue001"  # private characters, which no template holds
# Some templates write today's date, and a run must not depend on the day on which it is made.
_DATE = {"%Y": "2025", "%m": "01", "%d": "01", "%b": "Jan", "%B": "January"}
_FILTERS = "".join(f" | replace('{code}', '{value}')" for code, value in _DATE.items())
_FIXED_CLOCK = "{% macro strftime_now(form) %}{{ form" + _FILTERS + " }}{% endmacro %}"


def frame_for(tokenizer: Any, pieces: tuple[str, ...]) -> tuple[Frame, str]:
    """The frame up to where the model writes a class's name, and the white space with which it starts that name.

    A last line that ends in {class} is the start of the model's own reply.
    """
    last, field, rest = pieces[-1].partition(CLASS)
    if any(map(str.isalnum, rest)) or any(CLASS in each for each in pieces[:-1]):
        raise InputError(
            f"In a language model's prompt, {CLASS} stands where it writes the class, so it must come last."
        )
    if not tokenizer.chat_template:
        has_gap = last.endswith(" ") or not (field or last.endswith("\n"))
        return Frame((*pieces[:-1], last.rstrip(" "))), " " * has_gap
    if not field:
        return _in_template(tokenizer, pieces)
    last, line_break, lead = last.rpartition("\n")
    if not line_break:
        raise InputError(f"The line of the prompt with {CLASS} starts the model's reply, so it cannot hold {TEXT} too.")
    frame, gap = _in_template(tokenizer, (*pieces[:-1], last))
    if lead.strip():
        frame = replace(frame, pieces=(*frame.pieces[:-1], frame.pieces[-1] + gap + lead.strip()))
        gap = " " * lead.endswith(" ")
    return frame, gap


def _in_template(tokenizer: Any, pieces: tuple[str, ...]) -> tuple[Frame, str]:
    message = _SLOT.join(pieces)
    asked = _rendered(tokenizer, [message])
    if asked.count(_SLOT) != len(pieces) - 1:
        raise InputError("The model's chat template does not show the user's message once, as it is.")
    trims = _rendered(tokenizer, [f" {message} "]) == asked
    frame = Frame(tuple(asked.split(_SLOT)), True, (trims and not pieces[0].strip(), trims and not pieces[-1].strip()))
    gap = _rendered(tokenizer, [message, _ANSWER]).partition(_ANSWER)[0].removeprefix(asked)
    return frame, gap if gap.isspace() else ""


def _rendered(tokenizer: Any, turns: list[str]) -> str:
    """Some templates take a message as a string, and others as a list of parts."""
    settings = {"add_generation_prompt": len(turns) == 1, "enable_thinking": False}
    template = _FIXED_CLOCK + tokenizer.get_chat_template()
    cause = "it drops the message"
    for contents in turns, [[{"type": "text", "text": turn}] for turn in turns]:
        messages = [
            {"role": role, "content": each} for role, each in zip(("user", "assistant"), contents, strict=False)
        ]
        try:
            text = str(tokenizer.apply_chat_template(messages, chat_template=template, tokenize=False, **settings))
            if _SLOT in text:
                return text
        except (TemplateError, TypeError) as error:
            cause = first_line(error)
    raise InputError(f"The model's chat template cannot be used: {cause}.")
