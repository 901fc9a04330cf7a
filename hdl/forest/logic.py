"""A forest as tables, and the plain statement that they are proved against."""

from typing import TYPE_CHECKING, Any

import numpy as np
from amaranth.hdl import Cat, Const, Module, Mux, Signal

from fanin.hdl.argmax import arg_max
from fanin.hdl.circuit import Circuit
from fanin.hdl.compressor import weighted_sum
from fanin.hdl.forest.comparisons import compare_all
from fanin.hdl.forest.trees import leaf_words
from fanin.hdl.pipeline import Plan
from fanin.hdl.specification import Step, named
from fanin.hdl.threshold import at_least
from fanin.hdl.threshold.gates import balanced_sum

if TYPE_CHECKING:
    from fanin.hdl.forest.design import ForestDesign


def plan(design: ForestDesign) -> Plan:
    stream, depth = design.ports.input, design.logic_depth
    circuit = Circuit(input_bits=stream.beat_bits, lut_inputs=design.lut_inputs)
    circuit.begin("thresholds")
    passed = np.empty(len(design.cuts), np.int64)
    for source, field in enumerate(stream.fields):
        mine = design.sources == source
        passed[mine] = compare_all(circuit, circuit.inputs[field.span], design.cuts[mine].tolist())
    landmarks = {"thresholds": passed.tolist()}
    circuit.begin("trees")
    words = leaf_words(circuit, design.network, passed.tolist(), design.words)
    if not design.summed:
        return Plan(circuit, words[0], {}, depth, landmarks=landmarks)

    circuit.begin("sums")
    votes = np.reshape(words, (design.trees, len(design.summed), -1)).swapaxes(0, 1).tolist()
    terms = ([(net, 1 << at) for vote in own for at, net in enumerate(vote)] for own in votes)
    scores = [weighted_sum(circuit, own, design.most) for own in terms]
    score_bits = [bit for score in scores for bit in score]
    landmarks |= {"trees": np.ravel(votes).tolist(), "sums": score_bits}
    if design.continuous:
        return Plan(circuit, score_bits, {}, depth, landmarks=landmarks)

    circuit.begin("argmax")
    if len(scores) > 1:
        outputs = arg_max(circuit, scores) + score_bits * design.scores_out
    else:
        outputs = [at_least(circuit, score_bits, _all_votes(design) // 2 + 1)]
    return Plan(circuit, outputs, {"scores": score_bits}, depth, landmarks=landmarks)


def _all_votes(design: ForestDesign) -> int:
    """What the scores of two classes add up to."""
    return design.trees << design.leaf_bits


def specification(design: ForestDesign) -> list[Step]:
    network, fields, summed = design.network, design.ports.input.fields, len(design.summed)
    word_bits = design.words.shape[1]
    width = word_bits // max(summed, 1)

    def thresholds(m: Module, beat: Any) -> Any:
        pairs = zip(design.sources.tolist(), design.cuts.tolist(), strict=True)
        return Cat(*(beat[fields[at].span] >= cut for at, cut in pairs))

    def trees(m: Module, passed: Any) -> Any:
        packed = np.packbits(design.words, axis=1, bitorder="little")
        words: list[Any] = [None] * network.branches
        words += [Const(int.from_bytes(row.tobytes(), "little"), word_bits) for row in packed]
        for at, (low, high) in reversed(list(enumerate(network.children.tolist()))):
            words[at] = named(m, Mux(passed[int(network.tests[at])], words[high], words[low]))
        roots = [words[root] for root in network.roots]
        return Cat(*(word.word_select(at, width) for at in range(summed or 1) for word in roots))

    def sums(m: Module, votes: Any) -> Any:
        scores = [Signal(design.most.bit_length()) for _ in range(summed)]
        for at, score in enumerate(scores):
            own = range(at * design.trees, (at + 1) * design.trees)
            m.d.comb += score.eq(balanced_sum([votes.word_select(n, width) for n in own]))
        return Cat(*scores)

    def majority(m: Module, score: Any) -> Any:
        return score > _all_votes(design) - score

    def step(name: str, statement: str, logic: Any, tallies: int = 0) -> Step:
        nets = design.plan.landmarks.get(name, ())
        return Step(name, statement, logic, design.plan.circuit, nets, tallies, width)

    steps = [
        step("thresholds", "each comparison is code ≥ cut", thresholds),
        step("trees", "each tree gives the word of the leaf that is reached", trees),
    ]
    if not summed:
        return steps
    steps.append(step("sums", "each score is the sum of the trees' weights", sums, summed))
    if design.continuous:
        return [*steps, Step("value", "the value is that sum", lambda m, score: score)]
    decision = design.decision if summed > 1 else majority
    return [*steps, Step("arg-max", "the class is the first with the largest score", decision)]
