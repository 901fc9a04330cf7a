"""The scikit-learn estimator of kind ``hypernet``."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fanin import progress
from fanin.errors import InputError, choose
from fanin.golden.estimator import VotingClassifier, draw_seed
from fanin.golden.hypernet import rules
from fanin.golden.hypernet.network import HyperNet, randomised, wired
from fanin.golden.hypernet.size import MAX_HIDDEN, MAX_SITES, SITE_BITS, Size, value_bits
from fanin.golden.hypernet.task import Task
from fanin.golden.options import check_number, check_whole
from fanin.golden.outliers import usual_range
from fanin.golden.quantiser import Quantiser, checked_ends
from fanin.golden.ram.room import Room

#: Each rule's usual α at ρ = 1, which for "gradient" is for each class. Searches find their own.
RULES = {"conjugate": None, "steepest": None, "gradient": 1000.0, "reward-penalty": 6.0}

_TUPLE_SIZE = 4
_MOST_EPOCHS = 1_000_000
_WIDEST_WHOLE = 2**52
# With a little to spare, the greatest value of a column has a code of its own.
_ROOM_AT_THE_TOP = 1 + 2.0**-20


class HyperNetClassifier(VotingClassifier):
    """A hidden layer of multi-cube units, and one such unit for each class.

    Parameters
    ----------
    hidden : int or None
        The hidden units. None is 32, or fewer if the first of ``ram`` then holds the sites.
    subunits : int or None
        I, for a hidden unit. None is enough to read 32 features, or all if there are fewer. An
        output unit has enough to read every hidden one.
    tuple_size : int or None
        n, the inputs of a subunit, which has 2ⁿ sites. None is 4. A layer that has fewer inputs
        gives them all to each subunit.
    rule : "conjugate", "steepest", "gradient" or "reward-penalty"
    epochs : int
        The most passes over the rows. A line search that finds no step ends training sooner.
    learning_rate : float or None
        α, for "gradient" and "reward-penalty". None is the rule's usual one, scaled to ``rho``.
    penalty : float
        λ, for "reward-penalty": how much a penalty counts beside a reward.
    decay : float
        For the other rules: the price of a subunit's variance. The chapter has none.
    rho : float
        ρ, the width of the sigmoid.
    weight_bits : int
        The width of a site in the core, which sets its other widths. Training is the same for all.
    ram : sequence of fanin.golden.ram.room.Room, or None
        Sites that none of these can hold are refused.
    random_state : int, RandomState or None

    Attributes
    ----------
    network_ : HyperNet
    quantisers_ : tuple of Quantiser, one for each feature
    n_iter_ : int, the epochs that were run
    """

    def __init__(
        self,
        *,
        hidden: int | None = None,
        subunits: int | None = None,
        tuple_size: int | None = None,
        rule: str = "conjugate",
        epochs: int = 200,
        learning_rate: float | None = None,
        penalty: float = 0.7,
        decay: float = 0.03,
        rho: float = 1.0,
        weight_bits: int = 12,
        ram: Sequence[Room] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.hidden = hidden
        self.subunits = subunits
        self.tuple_size = tuple_size
        self.rule = rule
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.penalty = penalty
        self.decay = decay
        self.rho = rho
        self.weight_bits = weight_bits
        self.ram = ram
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        rows, classes, index = self._training_rows(X, y)
        self._check_parameters()
        quantisers, span = zip(
            *(_field(column, self.weight_bits) for column in rows.T), strict=True
        )
        low = np.array([quantiser.offset for quantiser in quantisers])
        varying = np.flatnonzero(rows.max(axis=0) > low)
        sources = varying if len(varying) else np.arange(1)
        first, second = self._size(len(sources), len(classes)).layers
        rng = np.random.default_rng(draw_seed(self.random_state))
        layers = wired(rng, sources, *first), wired(rng, np.arange(first[0]), *second)
        network = HyperNet(low, np.array(span), *layers, float(self.rho))
        targets = (index == np.arange(len(classes))[:, None]).astype(np.float64)
        learning = self._learning(network, Task(network.z(rows), targets, float(self.decay)), rng)
        epochs = 0
        with progress.step(f"Training {network.sites.size:,} sites", self.epochs) as advance:
            for network in itertools.islice(learning, self.epochs):  # noqa: B007
                epochs += 1
                advance(1)
        self.network_, self.quantisers_ = network, quantisers
        self.classes_, self.n_iter_, self.weight_bits_ = classes, epochs, int(self.weight_bits)
        return self

    def _check_parameters(self) -> None:
        if isinstance(self.hidden, tuple | list):
            raise InputError(f"A HyperNet has one hidden layer: give a number, not {self.hidden}")
        check_whole("hidden", self.hidden, 1, MAX_HIDDEN, optional=True)
        check_whole("subunits", self.subunits, 1, MAX_SITES, optional=True)
        check_whole("tuple_size", self.tuple_size, 1, 64, optional=True)
        check_whole("epochs", self.epochs, 1, _MOST_EPOCHS)
        check_whole("weight_bits", self.weight_bits, *SITE_BITS)
        check_number("rho", self.rho, 1e-6, 1e6)
        check_number("penalty", self.penalty, 0, 1)
        check_number("decay", self.decay, 0, 1e6)
        usual = choose("rule", str(self.rule), RULES)
        if self.learning_rate is not None:
            check_number("learning_rate", self.learning_rate, 1e-12, 1e12)
            if usual is None:
                raise InputError(
                    f"The rule {self.rule} searches for its own step. Only the rules gradient "
                    "and reward-penalty take a learning rate."
                )

    def _size(self, features: int, classes: int) -> Size:
        subunits, ram = self.subunits and int(self.subunits), self.ram or ()
        inputs, bits = int(self.tuple_size or _TUPLE_SIZE), int(self.weight_bits)
        size = Size(features, classes, int(self.hidden or 0), subunits, inputs, bits)
        size = size if self.hidden else size.suited(ram)
        size.require(ram)
        return size

    def _learning(
        self, network: HyperNet, task: Task, rng: np.random.Generator
    ) -> Iterator[HyperNet]:
        rule = self.rule.lower()
        usual = RULES[rule] or 0
        if rule == "reward-penalty":
            rate = self.learning_rate or usual * self.rho
            return rules.reward_penalty(network, task, rate=rate, penalty=self.penalty, rng=rng)
        network = randomised(network, rng)
        # From an even start, a first long step turns every output off, and some never come back.
        shares = task.targets.mean(axis=1)
        network.output.sites[:] += self.rho * np.log(shares / (1 - shares))[:, None, None]
        if rule == "gradient":
            rate = self.learning_rate or usual * self.rho**2 * network.output.units
            return rules.gradient_descent(network, task, rate=rate)
        return rules.line_searches(network, task, conjugate=rule == "conjugate")


def _field(column: NDArray[Any], site_bits: int) -> tuple[Quantiser, float]:
    """A column's quantiser and its span, which is a power of two of codes: z takes only a shift."""
    checked_ends(column)
    low, high = usual_range(column)
    if high == low or (high - low < _WIDEST_WHOLE and (column == np.floor(column)).all()):
        top = max(int(high - low), 1)
        whole = 1 << (top - 1).bit_length()
        # A value that saturates has a z of 1. From a byte up, the code below that is near enough.
        return Quantiser((whole if whole < 256 else top).bit_length(), low), float(whole)
    bits, span = value_bits(int(site_bits)), max(high - low, 1e-290) * _ROOM_AT_THE_TOP
    return Quantiser(bits, low, span / 2**bits), span
