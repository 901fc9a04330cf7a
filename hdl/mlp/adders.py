"""A constant matrix as shifts and adders, with common sums made once.

Every word is unsigned, so no adder has to carry a sign along. A word is subtracted by adding its
complement, and what that leaves over is a constant, which joins the bias.
"""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fanin.golden.arrays import Integers
from fanin.hdl.fixed import ZERO, Word, signed_digits

# Inputs are searched for common sums in groups, which keeps the time linear in their number.
_GROUP = 32

#: A source and its shift.
_Place = tuple[int, int]
#: Two sources, how far the second is shifted from the first, and whether their signs agree.
_Pattern = tuple[int, int, int, bool]


@dataclass(frozen=True, eq=False)
class _Sum:
    """``word`` is ``constant`` more than the sum that it stands for, after ``level`` adders."""

    word: Word
    constant: int = 0
    level: int = 0

    def shifted(self, places: int) -> _Sum:
        return _Sum(self.word.shifted(places), self.constant * 2**places, self.level)

    def negated(self) -> _Sum:
        word, ones = self.word, (1 << self.word.shape.width) - 1
        inverse = Word(word.fraction, 0, ones - word.low, 0.0, (word,), lambda code: code ^ ones, 0)
        return _Sum(inverse, (ones << -word.fraction) - self.constant, self.level)

    def __add__(self, other: _Sum) -> _Sum:
        level = max(self.level, other.level) + 1
        return _Sum(self.word + other.word, self.constant + other.constant, level)

    @property
    def top(self) -> int:
        """The place above its highest bit."""
        return int(self.word.shape.width) - self.word.fraction


class _Sharing:
    """Each unit's terms, from which the pair that saves most bits is taken out over and over."""

    def __init__(self, words: Sequence[Word], weights: Integers) -> None:
        self._sources = [_Sum(word) for word in words]
        self._negated: dict[int, _Sum] = {}
        self._terms: list[dict[_Place, int]] = [{} for _ in weights.T]
        self._counts: Counter[_Pattern] = Counter()
        self._users: defaultdict[int, set[int]] = defaultdict(set)
        self._grown: set[_Pattern] = set()
        for unit, column in enumerate(weights.T.tolist()):
            for source, weight in enumerate(column):
                for place, sign in signed_digits(weight):
                    self._insert(unit, (source, place), sign)

        waiting: list[tuple[int, int, _Pattern]] = []
        while True:
            for pattern in self._grown:
                if (rank := self._rank(pattern))[0] < 0:
                    heapq.heappush(waiting, (*rank, pattern))
            self._grown.clear()
            if not waiting:
                break
            *was, pattern = heapq.heappop(waiting)
            if tuple(was) == self._rank(pattern):
                self._share(pattern)
            else:
                self._grown.add(pattern)

    def _rank(self, pattern: _Pattern) -> tuple[int, int]:
        """Least for the most bits saved, and then for the shallowest adder."""
        if (spare := self._counts[pattern] - 1) < 1:
            return 0, 0
        first, second = (self._sources[source] for source in pattern[:2])
        apart = pattern[2]
        overlap = min(first.top, second.top + apart) - max(
            -first.word.fraction, apart - second.word.fraction
        )
        return -spare * (overlap - 1), max(first.level, second.level)

    def _patterns(self, unit: int, term: _Place, sign: int) -> list[_Pattern]:
        source, place = term
        return [
            (source, other[0], other[1] - place, sign == its)
            if term < other
            else (other[0], source, place - other[1], sign == its)
            for other, its in self._terms[unit].items()
        ]

    def _insert(self, unit: int, term: _Place, sign: int) -> None:
        patterns = self._patterns(unit, term, sign)
        self._counts.update(patterns)
        self._grown.update(patterns)
        self._terms[unit][term] = sign
        self._users[term[0]].add(unit)

    def _remove(self, unit: int, term: _Place) -> int:
        sign = self._terms[unit].pop(term)
        for pattern in self._patterns(unit, term, sign):
            self._counts[pattern] -= 1
        return sign

    def _share(self, pattern: _Pattern) -> None:
        first, second, apart, alike = pattern
        added = self._sources[second]
        if not alike:
            added = self._negated.setdefault(second, added.negated())
        lift = max(-apart, 0)
        self._sources.append(self._sources[first].shifted(lift) + added.shifted(apart + lift))
        for unit in sorted(self._users[first] & self._users[second]):
            terms = self._terms[unit]
            for source, place in sorted(term for term in terms if term[0] == first):
                pair = (source, place), (second, place + apart)
                if all(term in terms for term in pair) and alike == (
                    terms[pair[0]] == terms[pair[1]]
                ):
                    sign, _ = (self._remove(unit, term) for term in pair)
                    self._insert(unit, (len(self._sources) - 1, place - lift), sign)

    def terms(self, unit: int, sign: int) -> Iterator[_Sum]:
        for (source, place), its in self._terms[unit].items():
            if its == sign:
                yield self._sources[source].shifted(place)


def _tree(terms: Sequence[_Sum]) -> _Sum | None:
    """As shallow as can be, with neighbours in size added together so that adders are narrow."""
    left = list(terms)
    for level in itertools.count():
        if len(left) < 2:
            break
        ready = sorted(
            (term for term in left if term.level <= level),
            key=lambda term: (term.top, -term.word.fraction),
        )
        left = [term for term in left if term.level > level] + ready[len(ready) & ~1 :]
        left += [a + b for a, b in zip(ready[::2], ready[1::2], strict=False)]
    return left[0] if left else None


def products(words: Sequence[Word], weights: Integers) -> list[tuple[Word, int]]:
    """For each column of ``weights``: a word, and how much more it is than the sum of products.

    ``words`` are whole and unsigned.
    """
    groups = [
        _Sharing(words[first : first + _GROUP], weights[first : first + _GROUP])
        for first in range(0, len(words), _GROUP)
    ]
    found = []
    for unit in range(weights.shape[1]):
        plus, minus = ([t for group in groups for t in group.terms(unit, s)] for s in (1, -1))
        if taken := _tree(minus):
            plus.append(taken.negated())
        whole = _tree(plus) or _Sum(replace(ZERO, fraction=0))
        found.append((whole.word, whole.constant))
    return found
