"""What the trials and a cue's own looks say about it, as numbers. The view `shortcuts` draws the verdict from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import regex

from saliency_ops.evaluation.cue_trials import Cue, Results, Trials
from saliency_ops.evaluation.interventions import Document
from saliency_ops.problems.cues import END, START, has_markup, pattern_of
from saliency_ops.problems.words import typed_words

_FIXED_SHARE = 0.8  # of a cue's documents must have it at the start, or at the end, for that to be its place
_LEAST_FOR_A_PLACE = 4


@dataclass(frozen=True)
class Evidence:
    form: str
    place: str
    link: float | None
    stand_ins: list[str]  # the strongest first


@dataclass(frozen=True)
class HostEvidence:
    """What a cue did to one document. Means are left to SQL, so that a forgotten document drops out of them."""

    rise: float  # of the class's log-odds
    lead: float  # of that rise over a neutral word's
    neutral_flips: bool
    flips_if_clear: bool | None  # only in the half of the hosts that are furthest from the class
    stand_in_rise: float | None  # by the strongest stand-in


def evidence_of(cue: Cue, trials: Trials) -> tuple[Evidence, dict[Document, HostEvidence]]:
    before, controls = trials.before, trials.controls
    tried = {host: result for host, result in cue.insertions.items() if host in before and host in controls}

    def share_of_effect(results: Results) -> float | None:
        both = [host for host in tried if host in results]
        theirs, own = (sum(each[host].odds - before[host].odds for host in both) for each in (results, tried))
        return theirs / own if own > 0 else None

    shares = {word: share for word, each in cue.stand_ins.items() if (share := share_of_effect(each)) is not None}
    stand_ins = sorted(shares, key=lambda word: -shares[word])
    strongest = cue.stand_ins[stand_ins[0]] if stand_ins else {}
    middle = median(before[host].odds for host in tried) if tried else 0
    by_host = {
        host: HostEvidence(
            rise=result.odds - before[host].odds,
            lead=result.odds - controls[host].odds,
            neutral_flips=controls[host].is_target,
            flips_if_clear=result.is_target if before[host].odds <= middle else None,
            stand_in_rise=strongest[host].odds - before[host].odds if host in strongest else None,
        )
        for host, result in tried.items()
    }
    return Evidence(_form(cue), _place([phrases[0].place for phrases in cue.forms]), cue.link, stand_ins), by_host


def _form(cue: Cue) -> str:
    word, *others = cue.words
    if others:
        return "pair"
    if pattern_of(word):
        return "pattern"
    if has_markup(word):
        return "markup"
    return "phrase" if len(typed_words(word)) > 1 and len(regex.findall(r"\w+", word)) > 1 else "word"


def _place(places: Sequence[float]) -> str:
    for name, place in ("start", START), ("end", END):
        if len(places) >= _LEAST_FOR_A_PLACE and places.count(place) >= _FIXED_SHARE * len(places):
            return name
    return "anywhere"
