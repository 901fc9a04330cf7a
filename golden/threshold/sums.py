"""Wide gates, sums and an arg-max, in threshold gates of bounded fan-in."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

from fanin.golden.counters import next_counter, sum_width
from fanin.golden.threshold.builder import FALSE, TRUE, Builder, Digit, Literal, both, either
from fanin.golden.threshold.comparison import bounded_tree

Term = tuple[Literal, int]

#: The most bits that a counter takes, whatever the fan-in. No FPGA here has a wider LUT.
WIDEST_COUNTER = 6


def _positive(terms: Iterable[Term]) -> tuple[Counter[Literal], int]:
    """The same sum, as positive weights on different signals and a constant."""
    signed, constant = Counter[Literal](), 0
    for literal, weight in terms:
        constant += weight * (literal & 1)
        if literal > TRUE:
            signed[literal & ~1] += -weight if literal & 1 else weight
    weights = Counter({x ^ (w < 0): abs(w) for x, w in signed.items() if w})
    return weights, constant + sum(min(weight, 0) for weight in signed.values())


def _count(builder: Builder, terms: Sequence[Term], width: int) -> list[Literal]:
    """A small sum's lowest bits. Bit k is 1 if it reaches an odd number of multiples of 2^k."""
    bits = []
    for step in (1 << place for place in range(width)):
        telling = [(literal, weight) for literal, weight in terms if weight <= step]
        multiples = range(step, sum(weight for _, weight in telling) + 1, step)
        reached = [builder.gate(telling, multiple) for multiple in multiples]
        bits.append(builder.gate(zip(reached, itertools.cycle((1, -1))), 1))
    return bits


def wide_gate(builder: Builder, terms: Iterable[Term], threshold: int, fan_in: int) -> Literal:
    """Whether the weighted sum reaches ``threshold``, in gates of at most ``fan_in`` inputs.

    It is added from the lowest column up, but no bit of the total is made: of a column that one
    gate can take, only the carries matter. Adding stops when one gate can take all that is left.
    """
    overrules: list[Digit] = []
    while True:
        weights, constant = _positive(terms)
        threshold, total = threshold - constant, weights.total()
        if len(weights) <= fan_in or not 0 < threshold <= total:
            rest = either(builder.gate(weights.items(), threshold))
            return bounded_tree(builder, [rest, *reversed(overrules)], fan_in)
        [(heaviest, weight)] = weights.most_common(1)
        # Literals are numbered as they are made, so the least are the first to be ready.
        odd = sorted(literal for literal in weights if weights[literal] % 2)
        if weight >= threshold:
            overrules.append(either(heaviest))
            terms = (weights - Counter({heaviest: weight})).items()
        elif total - weight < threshold:
            overrules.append(both(heaviest))
            terms = [*(weights - Counter({heaviest: weight})).items(), (TRUE, weight)]
        elif len(odd) <= min(fan_in, WIDEST_COUNTER):
            column, needs = [(x, 1) for x in odd], range(2 - threshold % 2, len(odd) + 1, 2)
            carries = [(builder.gate(column, need), 1) for need in needs]
            terms = [(literal, weight // 2) for literal, weight in weights.items()] + carries
            threshold = -(-threshold // 2)
        else:
            taken = odd[: WIDEST_COUNTER if fan_in >= WIDEST_COUNTER else 3]
            bits = _count(builder, [(x, 1) for x in taken], len(taken).bit_length())
            terms = [*(weights - Counter(taken)).items(), *zip(bits, (1, 2, 4), strict=False)]


def binary_sum(builder: Builder, terms: Iterable[Term], width: int, fan_in: int) -> list[Literal]:
    """The ``width`` bits of a weighted sum that is never negative, lowest first."""
    weights, constant = _positive(terms)
    weights[TRUE] = constant
    columns = [
        [literal for literal, weight in weights.items() if weight >> place & 1]
        for place in range(weights.total().bit_length())
    ]
    total: list[Literal] = []
    while columns:
        if len(columns[0]) <= 1:
            total += columns.pop(0) or [FALSE]
            continue
        counter = next_counter(tuple(map(len, columns)), min(fan_in, WIDEST_COUNTER))
        taken: list[Term] = []
        for column, count, weight in zip(columns, counter, (1, 2), strict=False):
            column.sort()
            taken += [(literal, weight) for literal in column[:count]]
            del column[:count]
        bits = _count(builder, taken, sum_width(counter, len(columns)))
        for column, bit in zip(columns, bits, strict=False):
            column += [bit] * (bit != FALSE)
    return total + [FALSE] * (width - len(total))


def winner(builder: Builder, scores: Sequence[Sequence[Literal]], fan_in: int) -> list[Literal]:
    """The index of the largest of equally wide scores. The lowest index wins a tie."""
    width, places = len(scores[0]), range((len(scores) - 1).bit_length())
    entrants = [[*score, *(at >> p & 1 for p in places)] for at, score in enumerate(scores)]
    while len(entrants) > 1:
        survivors = []
        for low, high in zip(entrants[::2], entrants[1::2], strict=False):
            pairs = list(zip(high, low, strict=True))
            digits = [Digit(a, b ^ 1, raw=True) for a, b in pairs[:width]]
            upset = bounded_tree(builder, digits, fan_in)
            # The top bit of the larger score need not wait for the comparison.
            survivors.append(
                [
                    builder.any_of(pair, 2) if at == width - 1 else _select(builder, upset, *pair)
                    for at, pair in enumerate(pairs)
                ]
            )
        entrants = survivors + entrants[2 * len(survivors) :]
    return entrants[0][width:]


def _select(builder: Builder, condition: Literal, if_true: Literal, if_false: Literal) -> Literal:
    otherwise = builder.all_of([condition ^ 1, if_false], 2)
    return builder.gate([(condition, 1), (if_true, 1), (otherwise, 2)], 2)
