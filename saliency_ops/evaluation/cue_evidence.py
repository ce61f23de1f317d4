"""What the trials and a cue's own looks say about it, as numbers. The view `shortcuts` draws the verdict from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median

import regex

from saliency_ops.evaluation.cue_trials import Cue, Results, Trials
from saliency_ops.problems.cues import END, START, has_markup, pattern_of
from saliency_ops.problems.words import typed_words

_FIXED_SHARE = 0.8  # of a cue's documents must have it at the start, or at the end, for that to be its place
_LEAST_FOR_A_PLACE = 4


@dataclass(frozen=True)
class Evidence:
    form: str
    place: str
    link: float | None
    effect: float | None  # the mean rise of the class's log-odds
    effect_z: float | None  # of its lead over neutral words in the same hosts
    neutral_flip_rate: float | None
    clear_flip_rate: float | None  # in the half of the hosts that are furthest from the class
    stand_ins: list[str]  # the strongest first
    stand_in_effect: float | None  # the strongest one's, as a share of the cue's in the same hosts


def evidence_of(cue: Cue, trials: Trials) -> Evidence:
    hosts = [host for host in cue.insertions if host in trials.before and host in trials.controls]
    clear = [host for host in hosts if trials.before[host].odds <= median(trials.before[each].odds for each in hosts)]

    def share_of_effect(results: Results) -> float | None:
        both = [host for host in hosts if host in results]
        theirs, own = (sum(each[h].odds - trials.before[h].odds for h in both) for each in (results, cue.insertions))
        return theirs / own if own > 0 else None

    shares = {word: share for word, each in cue.stand_ins.items() if (share := share_of_effect(each)) is not None}
    return Evidence(
        form=_form(cue),
        place=_place([phrases[0].place for phrases in cue.forms]),
        link=cue.link,
        effect=_mean([cue.insertions[host].odds - trials.before[host].odds for host in hosts]),
        effect_z=_z_score([cue.insertions[host].odds - trials.controls[host].odds for host in hosts]),
        neutral_flip_rate=_mean([trials.controls[host].is_target for host in hosts]),
        clear_flip_rate=_mean([cue.insertions[host].is_target for host in clear]),
        stand_ins=sorted(shares, key=lambda word: -shares[word]),
        stand_in_effect=max(shares.values(), default=None),
    )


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


def _mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def _z_score(differences: Sequence[float]) -> float | None:
    """Student's t of the mean, turned into a normal score by the signed root of its likelihood ratio.

    It takes signed square roots, since a sure model's log-odds either jump or hardly move, and jumps drown the rest.
    """
    if len(differences) < 2:
        return None
    differences = [math.copysign(math.sqrt(abs(each)), each) for each in differences]
    mean = fmean(differences)
    variance = max(fmean((each - mean) ** 2 for each in differences), 1e-12)
    return math.copysign(math.sqrt((len(differences) - 1.5) * math.log1p(mean**2 / variance)), mean)
