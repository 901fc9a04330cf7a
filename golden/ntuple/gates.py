"""An N-tuple classifier as a network of threshold gates, so that Beiu's measures apply to it."""

from collections.abc import Sequence

from fanin.golden.ntuple.network import LutNetwork
from fanin.golden.threshold.builder import Builder
from fanin.golden.threshold.comparison import feature_tests
from fanin.golden.threshold.intervals import add_functions, groups_of_ones
from fanin.golden.threshold.network import ThresholdNetwork


def threshold_form(
    network: LutNetwork,
    widths: Sequence[int],
    sources: Sequence[int],
    cuts: Sequence[int],
    fan_in: int,
) -> ThresholdNetwork:
    """The network on the bits of its fields. Output ``c`` fires when class ``c`` wins.

    A node's table is a function in F_{N,m} of its address. One gate for each pair of classes
    weighs their votes, so those gates alone have an unbounded fan-in.
    """
    builder = Builder(sum(widths))
    passed = feature_tests(builder, widths, sources, cuts, fan_in)
    votes = [
        [
            add_functions(builder, [passed[t] for t in inputs], [groups_of_ones(table)], fan_in)[0]
            for inputs, table in zip(wiring, tables, strict=True)
        ]
        for wiring, tables in zip(network.wiring, network.tables, strict=True)
    ]

    def beats(one: int, other: int) -> int:
        if one > other:
            return beats(other, one) ^ 1
        return builder.gate([*((v, 1) for v in votes[one]), *((v, -1) for v in votes[other])], 0)

    classes = range(network.classes)
    contests = ([beats(one, other) for other in classes if other != one] for one in classes)
    return builder.finish([builder.all_of(won, fan_in) for won in contests])
