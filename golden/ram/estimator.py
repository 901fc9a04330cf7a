"""What the estimators of learning networks share: sizing the tables, and choosing the tuples."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from fanin import progress
from fanin.errors import FitError, InputError, choose
from fanin.golden.estimator import draw_seed
from fanin.golden.options import check_luts, check_whole
from fanin.golden.ram.addressing import MAX_ADDRESS_BITS, MAX_NODES, MAX_TUPLE_SIZE, Addressing
from fanin.golden.ram.codes import MAX_STEP_BITS
from fanin.golden.ram.room import USUAL, Room, Tables, machine
from fanin.golden.ram.sampling import SAMPLERS, Sampler, Setting

_MOST_LEVELS = 4096
_FEWEST_NODES = 8
_DEPTHS = range(16, 3, -1)
_USUAL_BITS = 14
_FOLDS = 5
# Each further bit in a tuple must remove this share of the loss to be worth its logic.
_PRICE_OF_AN_INPUT = 0.001
_JUDGED_ROWS = 3000
_MOST_TRIAL_ROWS = 60_000
# What an ECP5-25F can spare, to go with its RAM.
_USUAL_LUTS = 14_500


@dataclass(kw_only=True, eq=False, repr=False)
class SizedEstimator(BaseEstimator):  # type: ignore[misc]
    """The parameters of every network that learns, whose tables are sized to fit a device.

    Parameters
    ----------
    nodes : int or None
        K. None takes as many as the rows can use and the device can hold.
    levels : int or None
        A thermometer's thresholds, or for "gray" and "cmac" the cells, across each feature.
    repetition : bool
        Whether a bit of the retina may be drawn again before all have been.
    luts, room : int or None
        Either bounds the LUTs that ``nodes=None`` may spend, by an estimate. ``luts`` comes first.
    ram : sequence of fanin.golden.ram.room.Room, or None
        The tables are sized for the first that can hold them, and refused if none can. With
        None they are sized for an ECP5-25F, and refused only if this machine cannot hold them.
    lut_inputs : 4 or 6
        The size of the target's LUT, for the logic around the tables.
    random_state : int, RandomState or None
    """

    nodes: int | None = None
    tuple_size: int | None = None
    address_bits: int | None = None
    levels: int | None = None
    repetition: bool = False
    luts: int | None = None
    room: int | None = None
    ram: Sequence[Room] | None = None
    lut_inputs: int = 4
    random_state: Any = 0

    #: The most nodes that are taken unasked, and features that a CMAC's box is given.
    _most_nodes = 64
    _most_sides = 16

    @abstractmethod
    def _node_luts(self, word: Tables) -> int:
        """About what a node takes, with its address and its share of the sum."""

    def _trials(
        self,
        samplers: Sequence[Sampler],
        words: Sequence[Tables],
        nodes: int,
        seed: int,
        sizes: tuple[int | None, int | None],
    ) -> list[tuple[Addressing, Tables]]:
        """Every address generator worth trying, with its word. No table is allocated here.

        ``sizes`` are the tuple size and the address bits, where those are not left open.
        """
        tuple_size, address_bits = sizes
        settings = [
            (sampler, setting)
            for sampler in samplers
            for setting in sampler.settings(tuple_size, self._most_sides)
        ]
        memory = machine()
        lengths = {
            (sampler, setting): sampler.draw(nodes, setting, np.random.default_rng(seed)).bits
            for sampler, setting in settings
        }
        settings = [pair for pair in settings if lengths[pair] <= MAX_TUPLE_SIZE] or settings
        # A depth that was asked for is not met by trying only the tuples that are shorter.
        asked = address_bits and min(address_bits, max(lengths.values()))
        for place in self.ram or (USUAL, memory):
            trials = [
                (addressing, word)
                for word in words
                for sampler, setting in settings
                for count, bits in self._shapes(
                    word, place, nodes, asked, lengths[sampler, setting]
                )
                for addressing in [self._draw(sampler, setting, count, bits, seed)]
            ]
            if trials:
                for addressing, word in trials:
                    memory.require(_tables(addressing, word))
                return trials
        word = words[0]
        place.require(replace(word, nodes=self.nodes or 1, address_bits=asked or _DEPTHS[-1]))
        raise FitError(
            f"One node takes about {self._node_luts(word):,} LUTs, and there is room for "
            f"{self.luts or self.room or _USUAL_LUTS:,}. Give a larger --luts, or narrower words."
        )

    def _shapes(
        self, word: Tables, place: Room, nodes: int, asked: int | None, tuple_bits: int
    ) -> list[tuple[int, int]]:
        """Numbers of nodes that fit, down to a third of the most, with their most address bits."""
        luts = self.luts or self.room or _USUAL_LUTS
        nodes = self.nodes or min(nodes, luts // self._node_luts(word))
        shapes: dict[int, int] = {}
        for bits in [asked] if asked else [min(depth, tuple_bits) for depth in _DEPTHS]:
            fitting = min(nodes, place.most_nodes(replace(word, address_bits=bits)))
            if fitting >= (self.nodes or 1):
                shapes.setdefault(fitting, bits)
        return [(count, bits) for count, bits in shapes.items() if 3 * count >= max(shapes)]

    @staticmethod
    def _draw(sampler: Sampler, setting: Setting, nodes: int, bits: int, seed: int) -> Addressing:
        rng = np.random.default_rng(seed)
        return Addressing.hashed(sampler.draw(nodes, setting, rng), sampler.quantisers, bits, rng)

    def _check_parameters(self) -> None:
        check_luts(self.luts)
        check_whole("nodes", self.nodes, 1, MAX_NODES, optional=True)
        check_whole("tuple_size", self.tuple_size, 1, MAX_TUPLE_SIZE, optional=True)
        check_whole("address_bits", self.address_bits, 1, MAX_ADDRESS_BITS, optional=True)
        check_whole("levels", self.levels, 1, _MOST_LEVELS, optional=True)


@dataclass(kw_only=True, eq=False, repr=False)
class RamEstimator(SizedEstimator):
    """``fit`` sets ``network_``. The first ``partial_fit`` lays the code over its own rows.

    It has the parameters of :class:`SizedEstimator`, and these.

    Parameters
    ----------
    code : "quantile", "uniform", "gray", "cmac", "rank" or None
        None tries both thermometers and "cmac". If ``tuple_size`` or ``levels`` is given, whose
        meanings depend on the code, it is "quantile".
    tuple_size : int or None
        N: the bits in a tuple, or for "cmac" and "rank" its features. None tries several on
        folds of the training rows.
    address_bits : int or None
        A longer tuple is hashed to this many bits. None tries the depths that suit the device.
    steps : a power of two
        For "gray" and "cmac": the lattice steps across a cell, and so its different offsets.
    """

    code: str | None = None
    steps: int = 16

    @abstractmethod
    def _words(self) -> Sequence[Tables]:
        """Tables of each sort of word that is worth trying, the cheapest first."""

    @abstractmethod
    def _empty(self, addressing: Addressing, word: Tables, X: NDArray[Any], y: NDArray[Any]) -> Any:
        """A network that has learnt nothing."""

    def _teach(self, network: Any, X: NDArray[Any], y: Any, rng: np.random.Generator) -> None:
        network.learn(X, y)

    def _readings(self, network: Any) -> list[Any]:
        """The networks worth trying that share these very tables."""
        return [network]

    @abstractmethod
    def _loss(self, network: Any, X: NDArray[Any], y: NDArray[Any]) -> float:
        """Summed over the rows."""

    @property
    def _codes(self) -> tuple[str, ...]:
        if self.code is not None:
            return (str(self.code).lower(),)
        return ("quantile",) if self.tuple_size or self.levels else ("quantile", "uniform", "cmac")

    def _start(self, X: NDArray[Any], y: NDArray[Any], *, more_to_come: bool) -> Any:
        """The empty network that does best on folds of these rows, and a source of chance."""
        self._check_parameters()
        seed = draw_seed(self.random_state)
        sorts = [choose("code", code, SAMPLERS) for code in self._codes]
        samplers = [
            sort(X, levels=self.levels, steps=int(self.steps), repetition=self.repetition)
            for sort in sorts
        ]
        enough = self._most_nodes if more_to_come else max(math.isqrt(2 * len(X)), _FEWEST_NODES)
        nodes, sizes = (
            self.nodes or min(enough, self._most_nodes),
            (self.tuple_size, self.address_bits),
        )
        trials = self._trials(samplers, self._words(), nodes, seed, sizes)
        rng = np.random.default_rng(seed)
        self.luts_, self.lut_inputs_ = self.luts, self.lut_inputs

        def empty(at: int) -> list[Any]:
            addressing, word = trials[at]
            return self._readings(self._empty(addressing, word, X, y))

        first = empty(0)
        if len(trials) == len(first) == 1:
            return first[0], rng
        if y.min() == y.max():
            progress.note("The first rows all have one label, so sizes could not be tried on them.")
            distances = [abs(addressing.code.bits - _USUAL_BITS) for addressing, _ in trials]
            return empty(distances.index(min(distances)))[0], rng

        order = rng.permutation(len(X))[:_MOST_TRIAL_ROWS]
        parts = np.array_split(order, min(_FOLDS, len(order)))
        folds = []
        for at, judged in enumerate(parts[: math.ceil(_JUDGED_ROWS / len(parts[0]))]):
            taught = np.concatenate(parts[:at] + parts[at + 1 :])
            folds.append((X[taught], y[taught], X[judged], y[judged]))
        losses: dict[tuple[int, int], float] = {}
        with progress.step(f"Trying {len(trials)} sizes of tuple and table", len(trials)) as step:
            for at, trial in enumerate(trials):
                found = np.sum([self._judge(trial, *fold, seed) for fold in folds], axis=0)
                found *= 1 + _PRICE_OF_AN_INPUT * trial[0].code.bits
                losses |= {(at, reading): loss for reading, loss in enumerate(found)}
                step(1)
        at, reading = min(losses, key=losses.__getitem__)
        return empty(at)[reading], rng

    def _judge(
        self, trial: tuple[Addressing, Tables], X: Any, y: Any, X_out: Any, y_out: Any, seed: int
    ) -> list[float]:
        network = self._empty(*trial, X, y)
        self._teach(network, X, y, np.random.default_rng(seed))
        return [self._loss(reading, X_out, y_out) for reading in self._readings(network)]

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.steps not in [2**bits for bits in range(MAX_STEP_BITS + 1)]:
            raise InputError(
                f"steps must be a power of two up to {2**MAX_STEP_BITS:,}, not {self.steps!r}"
            )


def _tables(addressing: Addressing, word: Tables) -> Tables:
    return replace(word, nodes=addressing.nodes, address_bits=addressing.address_bits)
