"""What segmenting an image gives."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin.data.images import Image
from fanin.golden import pcnn


@dataclass(frozen=True, eq=False)
class Segmentation:
    """``segments`` are numbered from 0. A map of neurons has an axis of bands, if several."""

    image: Image
    neuron: pcnn.Neuron
    run: pcnn.Pulses
    segments: NDArray[np.int32]

    @property
    def count(self) -> int:
        return int(self.segments.max()) + 1

    @property
    def first_pulse(self) -> NDArray[np.uint8]:
        """The step of each neuron's first pulse, from 1, or 0 if it has none."""
        return self._plain(self.run.first)

    @property
    def pulses(self) -> NDArray[np.bool_]:
        """Steps × rows × columns."""
        return self._plain(np.array([self.run.at(step + 1) for step in range(self.run.steps)]))

    @property
    def signature(self) -> NDArray[np.int64]:
        """How many neurons pulse at each step."""
        return self.run.signature

    @property
    def edges(self) -> NDArray[np.bool_]:
        return pcnn.edges(self.segments)

    def _repr_png_(self) -> bytes:
        from fanin.flow.segment.pictures import writer

        return writer("picture", Path("overview.png"))(self)

    @staticmethod
    def _plain(values: NDArray[Any]) -> NDArray[Any]:
        return values[..., 0] if values.shape[-1] == 1 else values
