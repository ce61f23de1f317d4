"""Tell the user of a cue that they named and no document holds, since it is probably misspelt."""

import json
from difflib import get_close_matches

from saliency_ops import sql
from saliency_ops.evaluation.identities.lexicon import IDENTITIES
from saliency_ops.problems.cues import pattern_of
from saliency_ops.problems.words import typed_words
from saliency_ops.tasks.store import Store, Views, open_run


def absent_word_notices(store: Store, *run_ids: str) -> list[str]:
    """For the finished runs of one command, taken together.

    These are notices and never errors, because a word may well be missing from one window of a schedule.
    """
    with open_run(store, *run_ids) as views:
        settings = [json.loads(text) for (text,) in views.execute("select settings from runs").fetchall()]
        accepted = {cue for each in settings for cue in each.get("accept", [])} - set(IDENTITIES)
        suspects = {cue for each in settings for cue in each.get("suspect", [])}
        min_doc_count = max(each.get("min_doc_count", 1) for each in settings)
        return _of_accepted(views, accepted, min_doc_count) + _of_suspects(views, suspects)


def _of_accepted(views: Views, cues: set[str], min_doc_count: int) -> list[str]:
    typed = [typed_words(cue.replace(" + ", " ")) for cue in cues if not pattern_of(cue)]
    # A phrase is accepted however its punctuation is typed.
    accepted = {word for words in typed for word in words if len(words) == 1 or any(map(str.isalnum, word))}
    if not accepted:
        return []
    words = dict(views.execute(sql.read("summary/run_words"), {"min_doc_count": min_doc_count}).fetchall())
    common = [word for word, is_common in words.items() if is_common]
    accepted -= {cue[1:-1] for cue in cues & words.keys()}  # a placeholder such as <email> is one word
    absent = sorted(accepted - words.keys()) if words else []  # images have no words
    return [_notice(word, get_close_matches(word, common)) for word in absent]


def _notice(word: str, nearest: list[str]) -> str:
    question = f" Did you mean {' or '.join(map(repr, nearest))}?" if nearest else ""
    return f"--accept names {word!r}, which is not a word of any explained document.{question}"


def _of_suspects(views: Views, suspects: set[str]) -> list[str]:
    query = "select word from _cues group by word having max(doc_count) = 0 order by word"
    return [
        f"--suspect names “{cue}”, which no explained document holds, so it was "
        + ("not tested." if pattern_of(cue) else "only inserted.")
        for (cue,) in (views.execute(query).fetchall() if suspects else [])
    ]
