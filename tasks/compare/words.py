"""One word in one class: whether it changed, and why."""

from dataclasses import dataclass

from saliency_ops.tasks.compare.results import Cause, WordChange
from saliency_ops.tasks.compare.significance import fisher, mcnemar, sign_flips, two_means


@dataclass(frozen=True)
class WordSums:
    """A row of sql/compare/candidates.sql; sums.sql explains the letters."""

    explainer: str
    target: str
    word: str
    n0: int
    n1: int
    k0: int
    k1: int
    s0: float
    s1: float
    q0: float
    q1: float
    frequency_size: float
    reliance_size: float
    total_size: float

    def test(self, min_effect: float) -> dict[Cause, float]:
        p_values: dict[Cause, float] = {}
        if self.frequency_size >= min_effect:
            p_values["frequency"] = fisher(self.k0, self.n0, self.k1, self.n1)
        if self.reliance_size >= min_effect:
            p_values["reliance"] = two_means(self.k0, self.s0, self.q0, self.k1, self.s1, self.q1)
        return p_values

    def test_pairs(self, min_effect: float, product_sum: float, both_count: int) -> dict[Cause, float]:
        """`both_count` of the word's documents are in the class on both sides."""
        p_values: dict[Cause, float] = {}
        if self.frequency_size >= min_effect:  # without this, a class that grows would name every common word
            p_values["frequency"] = mcnemar(self.k1 - both_count, self.k0 - both_count)
        if self.total_size >= min_effect:
            square_sum = self.q0 / self.n0**2 + self.q1 / self.n1**2
            p_values["reliance"] = sign_flips(self._change, square_sum, product_sum / self.n0 / self.n1)
        return p_values

    def described(self, causes: list[Cause], p_value: float, is_same_corpus: bool) -> WordChange:
        before, after = self.k0 / self.n0, self.k1 / self.n1
        reliances = [s / k if k else None for s, k in ((self.s0, self.k0), (self.s1, self.k1))]
        known = [each for each in reliances if each is not None]
        # In the same texts a word can become more frequent in a class only if the model moves documents there.
        from_frequency = 0.0 if is_same_corpus else (after - before) * sum(known) / len(known)
        return WordChange(
            word=self.word,
            causes=["prediction" if is_same_corpus and cause == "frequency" else cause for cause in causes],
            baseline_frequency=before,
            frequency=after,
            baseline_reliance=reliances[0],
            reliance=reliances[1],
            change=self._change,
            change_from_frequency=from_frequency,
            change_from_reliance=self._change - from_frequency if is_same_corpus or len(known) == 2 else 0.0,
            p_value=p_value,
        )

    @property
    def reliance_change(self) -> float:
        """How far its mean share has moved, in the documents that hold it."""
        return abs(self.s1 / max(self.k1, 1) - self.s0 / max(self.k0, 1))

    @property
    def _change(self) -> float:
        return self.s1 / self.n1 - self.s0 / self.n0
