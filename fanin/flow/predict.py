"""Predictions for rows of data, from the golden model or from the RTL."""

import csv
import io
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fanin import progress
from fanin.data import Source, load_rows
from fanin.errors import choose
from fanin.files import PathLike, check_writable, write_file
from fanin.flow.inputs import ModelSource, noted, open_model
from fanin.hdl.design import OUTPUT, Design, Label
from fanin.model import Model

# A spreadsheet would run these as formulas. A number or a lone sign it leaves alone.
_FORMULA = re.compile(r"[=@\t\r].|[-+](?!(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$).", re.DOTALL)


@dataclass(frozen=True, eq=False)
class Prediction:
    """One of ``predictions`` for each row. ``saturated`` values lay outside their field's range."""

    predictions: NDArray[Any]
    saturated: int

    def csv(self) -> str:
        """A table with the column ``prediction``. Text that is a formula gets an apostrophe."""
        values, which = np.unique(self.predictions, return_inverse=True)
        lines = []
        for value in map(str, values.tolist()):
            line = io.StringIO()
            cell = f"'{value}" if _FORMULA.match(value) else value
            csv.writer(line, lineterminator="\n").writerow([cell])
            lines.append(line.getvalue())
        return "prediction\n" + "".join(np.array(lines, object)[which])


def predict(
    model: ModelSource, data: Source, output: PathLike | None = None, *, on: str = "golden"
) -> Prediction:
    """Predict each row of ``data``, and write the CSV file ``output`` if that is given.

    ``on`` is ``golden`` for the floating-point model, or ``rtl`` for the Verilog under Verilator.
    """
    back_end = choose("back end", on, {"golden": _on_golden, "rtl": _on_rtl})
    opened = open_model(model)
    if output is not None:
        check_writable(output, folder=False, inputs=[model, data])
    values = noted(load_rows(data, opened.schema)).X
    outputs, labels = back_end(opened, values)[:, 0], opened.design.class_labels
    prediction = Prediction(
        outputs if labels is None else _as_given(labels)[outputs.astype(np.intp)],
        note_saturation(opened.design, values),
    )
    if output is not None:
        write_file(output, prediction.csv())
    return prediction


def _as_given(labels: tuple[Label, ...]) -> NDArray[Any]:
    """A model keeps booleans as text, and the text "False" is true."""
    return np.array([False, True] if labels == ("False", "True") else labels)


def golden_outputs(design: Design, values: NDArray[Any]) -> NDArray[np.float64]:
    """The floating-point model's output fields, for each row."""
    state = design.initial_state()
    return np.concatenate(
        [design.golden(state, batch)[OUTPUT].values for batch in design.batches(values)]
    )


def note_saturation(design: Design, values: NDArray[Any]) -> int:
    saturated = sum(design.encode(batch).saturated for batch in design.batches(values))
    if saturated:
        progress.note(
            f"{saturated:,} of the values lay outside the range that the core takes, and count "
            "as its nearest end."
        )
    return saturated


def _on_golden(model: Model, values: NDArray[Any]) -> NDArray[np.float64]:
    return golden_outputs(model.design, values)


def _on_rtl(model: Model, values: NDArray[Any]) -> NDArray[np.float64]:
    from fanin.flow.verify import rtl_outputs

    return rtl_outputs(model, values)
