"""Lowering a converted estimator so that it fits a board or a budget."""

from dataclasses import dataclass
from typing import Any

from fanin import catalogue
from fanin.data import Schema
from fanin.errors import FitError
from fanin.flow.remedies import check_room
from fanin.flow.train import fit_to, sized_for
from fanin.fpga.boards import Board
from fanin.fpga.families import ICE40, Family
from fanin.hdl.design import Design
from fanin.hdl.pipeline import PlannedDesign
from fanin.model import Model

# Synthesis saves few of a plan's tables, and takes minutes over a large one.
_HOPELESS = 1.25


@dataclass(frozen=True, eq=False)
class Lowering:
    """``fitted`` as a model of ``kind``. With no ``family``, it is the first that suits."""

    kind: str
    fitted: Any
    schema: Schema
    family: Family | None
    board: Board | None
    luts: int | None
    options: dict[str, Any]

    def model(self) -> Model:
        """With a ``board`` or ``luts``, synthesis confirms the size. Only folding reduces it."""
        if not (self.board or self.luts):
            return self._lowered(None)
        family, folds = self.family or ICE40, "luts" in catalogue.lowering_options(self.kind)
        design, *_ = fit_to(
            lambda budget: (self._lowered(budget).design, budget),
            self.luts,
            family,
            self.board,
            self.schema,
            fixed=False,
            shrinks=folds and self.options.get("macs") is None,
        )
        return Model(design, self.schema, family.name)

    def _lowered(self, budget: int | None) -> Model:
        takes = catalogue.lowering_options(self.kind)
        sizes = sized_for(self.family or ICE40, self.board) | {"luts": budget}
        options = {name: size for name, size in sizes.items() if name in takes} | self.options
        family = self.family.name if self.family else None
        model = Model.lowered(self.kind, self.fitted, self.schema, family, options)
        if self.board:
            check_room(model.design, self.board)
        if room := self.luts or (self.board and self.board.device.luts):
            _check_plan(model.design, room)
        return model


def _check_plan(design: Design, room: int) -> None:
    if isinstance(design, PlannedDesign):
        tables = design.plan.circuit.luts(design.plan.outputs)
        if tables > _HOPELESS * room:
            raise FitError(
                f"The core has about {tables:,} LUTs, and there is room for {room:,}. "
                + design.advice
            )
