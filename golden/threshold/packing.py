"""Which gates of a network share a lookup table."""

from collections import Counter

from fanin.golden.threshold.network import ThresholdNetwork

_MOST_MERGED = 10


def pack(network: ThresholdNetwork, size: int, *, by_stage: bool) -> dict[int, tuple[int, ...]]:
    """For each gate that must be built, in order, the signals that its table reads.

    A table takes in the gates before it where that leaves at most ``size`` inputs, and saves a
    level or a table. So each bit of a counter is one table. If ``by_stage``, no table takes in a
    gate of another stage.
    """
    gates = dict(enumerate(network.gates, network.inputs))
    readers = Counter(signal for gate in network.gates for signal in gate.inputs)
    readers.update(network.outputs)
    depths, reads = Counter[int](), dict[int, tuple[int, ...]]()

    def cost(cut: set[int]) -> tuple[int, int, int]:
        lone = sum(signal in gates and readers[signal] == 1 for signal in cut)
        return max((depths[signal] for signal in cut), default=0), lone, len(cut)

    for signal, gate in gates.items():
        cuts = [cut := set(gate.inputs)]
        for _ in range(_MOST_MERGED if len(cut) <= size else 0):
            inner = [
                s for s in cut if s in gates and (not by_stage or gates[s].stage == gate.stage)
            ]
            if not inner:
                break
            cut = cut - {max(inner)} | set(gates[max(inner)].inputs)
            if len(cut) <= size:
                cuts.append(cut)
        best = min(cuts, key=cost)
        depths[signal], reads[signal] = cost(best)[0] + 1, tuple(sorted(best))

    live = set(network.outputs)
    for signal in reversed(reads):
        if signal in live:
            live.update(reads[signal])
    return {signal: cut for signal, cut in reads.items() if signal in live}
