"""Array types for fields that a model file holds."""

import base64
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

_LONGEST_SIDE = 2**26


@dataclass(frozen=True)
class _Stored:
    """Tells pydantic to keep an array as its shape and its little-endian bytes, in base64."""

    stored: str
    dtype: type

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        return core_schema.no_info_after_validator_function(
            self._read,
            handler.generate_schema(tuple[tuple[int, ...], str]),
            serialization=core_schema.plain_serializer_function_ser_schema(self._write),
        )

    def _read(self, value: tuple[tuple[int, ...], str]) -> NDArray[Any]:
        shape, text = value
        # Beside a side of 0, the bytes put no bound on the other sides.
        if not all(0 <= side <= _LONGEST_SIDE for side in shape):
            raise ValueError(f"cannot reshape an array to {shape}")
        return np.frombuffer(base64.b64decode(text), self.stored).reshape(shape).astype(self.dtype)

    def _write(self, array: NDArray[Any]) -> tuple[tuple[int, ...], str]:
        return array.shape, base64.b64encode(array.astype(self.stored).tobytes()).decode()


Booleans = Annotated[NDArray[np.bool_], _Stored("u1", np.bool_)]
Counters = Annotated[NDArray[np.uint16], _Stored("<u2", np.uint16)]
Integers = Annotated[NDArray[np.int64], _Stored("<i8", np.int64)]
Floats = Annotated[NDArray[np.float64], _Stored("<f8", np.float64)]


def divides(starts: Integers, runs: int, *arrays: NDArray[Any]) -> bool:
    """Whether ``starts`` cut each of ``arrays``, from end to end, into that many ``runs``."""
    return bool(
        len(starts) == runs + 1
        and starts[0] == 0
        and all(len(array) == starts[-1] for array in arrays)
        # Not by their differences, which could overflow.
        and (starts[1:] >= starts[:-1]).all()
    )
