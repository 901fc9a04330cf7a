"""What a HyperNet is to learn: its error on some rows, and the gradient of that."""

from dataclasses import dataclass

import numpy as np

from fanin.golden.arrays import Floats
from fanin.golden.hypernet import cubes
from fanin.golden.hypernet.network import HyperNet, Layer, sigmoid


@dataclass(frozen=True, eq=False)
class Task:
    """Inputs ``z`` and ``targets``, both from 0 to 1 and with a column for each row.

    ``decay`` is the price, in squared misses, of the variance of a subunit's S / (I·ρ).
    """

    z: Floats
    targets: Floats
    decay: float = 0.0

    def error(self, network: HyperNet) -> float:
        """The squared misses and the decay, over the number of outputs and rows."""
        misses = sigmoid(network.forward(self.z)[1]) - self.targets
        total = np.sum(misses**2) + network.sites @ self._pull(network)
        return float(total / self.targets.size)

    def gradient(self, network: HyperNet) -> Floats:
        """Of :meth:`error` by the network's sites, from the reverse accumulation of table 1."""
        hidden, output = network.hidden, network.output

        def subunit_adjoints(layer: Layer, y: Floats, adjoints: Floats) -> Floats:
            # ā = σ′(a)·ȳ, and s̄ = ā / I.
            return y * (1 - y) / network.rho * adjoints / layer.subunits

        inner, scores = network.forward(self.z)
        outer = sigmoid(scores)
        late = subunit_adjoints(output, outer, 2 * (outer - self.targets))
        passed = cubes.input_adjoints(inner, output.inputs, output.sites, late)
        early = subunit_adjoints(hidden, inner, passed)
        adjoints = (
            cubes.site_adjoints(self.z, hidden.inputs, early),
            cubes.site_adjoints(inner, output.inputs, late),
        )
        return (np.concatenate(adjoints, axis=None) + 2 * self._pull(network)) / self.targets.size

    def _pull(self, network: HyperNet) -> Floats:
        """Half the gradient of the decay, which is a quadratic form in the sites."""
        parts = [
            (layer.sites - layer.sites.mean(axis=2, keepdims=True))
            / (layer.sites.shape[2] * (layer.subunits * network.rho) ** 2)
            for layer in (network.hidden, network.output)
        ]
        return np.asarray(self.decay * np.concatenate(parts, axis=None))
