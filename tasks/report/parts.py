"""What sections are made of."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from saliency_ops.tasks.report.context import Context
from saliency_ops.tasks.report.html import Content, Html, clipped, markup, tag
from saliency_ops.tasks.report.queries import Query


@dataclass(frozen=True)
class Finding:
    sentence: Content
    is_warning: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    figures: Sequence[Html]
    findings: Sequence[Finding] = ()


def figure(title: str, caption: str, body: Content, *queries: Query) -> Html:
    source = tag("details.sql", tag("summary", "SQL"), (tag("pre", query.text, tabindex=0) for query in queries))
    return tag("figure", tag("figcaption", tag("h3", title), tag("p", caption)), body, source)


def panels(bodies: Iterable[tuple[Content, Content]]) -> Html:
    """Titled panels, as many abreast as fit."""
    return tag("div.panels", (tag("div.panel", tag("h4", title), body) for title, body in bodies))


def tabs(bodies: Mapping[str, Content]) -> Html:
    if len(bodies) == 1:
        return markup(*bodies.values())
    buttons = (tag("button", clipped(name), aria_pressed=str(not index).lower()) for index, name in enumerate(bodies))
    pages = (tag("div", body, hidden=index > 0) for index, body in enumerate(bodies.values()))
    return tag("div.tabs", tag("div.choices", buttons), pages)


class _Number(Html):
    pass


def number(text: Content) -> Html:
    """A table's cell that is aligned as its whole numbers are."""
    return _Number(markup(text))


def table(heads: Sequence[str], rows: Iterable[Sequence[Content | int]]) -> Html:
    """In a narrow window, one of more than three columns shows each row as a block."""
    cells = [[number(f"{each:,}") if isinstance(each, int) else each for each in row] for row in rows]
    kinds = [".number" * any(isinstance(row[index], _Number) for row in cells) for index in range(len(heads))]
    columns = list(zip(heads, kinds, strict=True))
    head = tag("tr", (tag(f"th{kind}", text) for text, kind in columns))
    body = (
        tag("tr", (tag(f"td{kind}", each, data_head=text) for each, (text, kind) in zip(row, columns, strict=True)))
        for row in cells
    )
    return tag("div.scroll", tag("table" + ".wide" * (len(heads) > 3), tag("thead", head), tag("tbody", body)))


def note(text: str) -> Html:
    return tag("p.note", text)


def name(text: str) -> Html:
    """A class, explainer or slice, inside a sentence."""
    return tag("b", tag("bdi", clipped(text)))


def word_button(context: Context, explainer: str, target: str, word: str, is_wrong: bool = False) -> Html:
    mention = context.mention(explainer, target, word, is_wrong)
    return tag("span.term" if mention is None else "button.word", clipped(word, 30), data_mention=mention)


def listed(items: Iterable[Content]) -> Html:
    *others, last = items
    return markup([[", " * bool(index), item] for index, item in enumerate(others)], " and " * bool(others), last)


def share(fraction: float) -> str:
    """A percentage that is 0 or 100 only if it is exactly so."""
    shown = f"{fraction:.1%}".replace(".0%", "%")
    return shown if fraction in (0, 1) else {"0%": "under 0.1%", "100%": "over 99.9%"}.get(shown, shown)


def estimate(value: float, low: float | None, high: float | None) -> Html:
    interval = None if low is None else [" ", tag("small", f"{low:z.2f} to {high:z.2f}")]
    return tag("span.estimate", f"{value:z.3f}", interval)
