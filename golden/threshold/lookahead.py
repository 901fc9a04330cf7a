"""A comparison that is smaller and shallower than Beiu's tree, in gates of the same bounds.

The leaves are the tree's. Above them, a high run H and a low run L combine in either of two ways:

    H > and L   =   g(H) or (all e in H, and L)   =   e(H) and (any g in H, or L)

"All e" and "any g" are plain ANDs and ORs, which are cheaper than an e gate, and which a gate of
L can take on its spare inputs. Every gate is then a chain of ANDs and ORs, which is a threshold
function. Dynamic programming finds the fewest such gates for each depth.
"""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fanin.golden.threshold.builder import Builder, Digit, Literal, both, either
from fanin.golden.threshold.tree import digit_inputs, safe_fan_in

_NEVER = 10_000

#: The fewest gates for a term, by its number of side leaves and of judged leaves.
_Sizes = NDArray[np.int16]


class _Term(NamedTuple):
    """The verdict on ``run`` leaves from ``first``, with the ``side`` leaves before them.

    Leaves are numbered from the highest. The verdict is ANDed with each e of the side if
    ``conjunctive``, and is otherwise ORed with each g.
    """

    first: int
    side: int
    run: int
    conjunctive: bool
    strict: bool


def lookahead(builder: Builder, digits: Sequence[Digit], fan_in: int) -> Literal:
    """``a > b`` in gates of at most ``fan_in`` inputs."""
    width = safe_fan_in(fan_in)
    group = fan_in // 2 if digit_inputs(digits) == 2 else width
    if len(digits) <= group:
        return builder.judge(digits, strict=True)
    leaves = [builder.verdict(digits[i : i + group]) for i in range(0, len(digits), group)][::-1]
    sizes = _search(len(leaves), min(width, 2 * len(leaves)))

    @functools.cache
    def signal(term: _Term, depth: int) -> Literal:
        if term.side + term.run > 1:
            return builder.judge(chain(term, depth, len(sizes[depth]) - 1), strict=True)
        leaf = leaves[term.first - term.side]
        greater = term.strict if term.run else not term.conjunctive
        return leaf.greater if greater else leaf.at_least

    def chain(term: _Term, depth: int, room: int) -> list[Digit]:
        """The digits of one gate for ``term``, which may take ``room`` inputs."""
        alone, wanted = sizes[depth][1], sizes[depth][room][term.side, term.run]
        if alone[term.side, term.run] == wanted:
            return [either(signal(term, depth - 1))]
        rest = sizes[depth][room - 1]
        return next(
            [*chain(inner, depth, room - 1), (both if ands else either)(signal(outer, depth - 1))]
            for ands, *parts in _splits(term)
            for outer, inner in (parts, parts[::-1])
            if alone[outer.side, outer.run] + rest[inner.side, inner.run] == wanted
        )

    return signal(_Term(0, 0, len(leaves), True, True), len(sizes) - 1)


def _splits(term: _Term) -> Iterator[tuple[bool, _Term, _Term]]:
    """Each pair of terms that makes up ``term``, and whether they are ANDed or ORed."""
    first, side, run, conjunctive, strict = term
    for far in range(side if run else side - 1, 0, -1):
        plain = _Term(first - side + far, far, 0, conjunctive, True)
        yield conjunctive, plain, term._replace(side=side - far)
    for high in range(1, run):
        for low_form, low_side in ((conjunctive, side + high), (not conjunctive, high)):
            low = _Term(first + high, low_side, run - high, low_form, strict)
            yield not low_form, term._replace(run=high, strict=low_form), low


@functools.lru_cache(maxsize=16)
def _search(leaves: int, fan_in: int) -> list[list[_Sizes]]:
    """``[depth][room]``: the fewest gates beneath ``room`` inputs of a gate at that depth.

    It stops at the least depth that can judge all the leaves. Shared gates count each time.
    """
    alone = np.full((leaves + 1, leaves + 1), _NEVER, np.int16)
    alone[0, 1] = alone[1, 0] = 0
    sizes: list[list[_Sizes]] = [[]]
    while alone[0, leaves] >= _NEVER:
        rooms = [alone, alone]
        for _ in range(fan_in - 1):
            rooms.append(_with_one_more_input(rooms[-1], alone))
        sizes.append(rooms)
        alone = np.minimum(alone, rooms[-1] + 1)
    return sizes


def _with_one_more_input(inner: _Sizes, outer: _Sizes) -> _Sizes:
    """The best of :func:`_splits` for every term at once."""
    best, count = inner.copy(), len(inner)

    def offer(place: _Sizes, size: _Sizes) -> None:
        np.minimum(place, size, out=place)

    for one, other in ((inner, outer), (outer, inner)):
        for part in range(1, count):
            left = count - part
            if one[part, 0] < _NEVER:
                offer(best[part:, :left], one[part, 0] + other[:left, :left])
            if one[0, part] < _NEVER:
                high, place = one[:left, part, None], best[:left, part + 1 :]
                offer(place, high + np.minimum(other[part:, 1:left], other[part, 1:left]))
    return best
