"""From a table to a model whose size synthesis has confirmed."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fanin import catalogue, modelfile, progress
from fanin.data import Dataset, Source, load_test, load_training
from fanin.data.table import listed
from fanin.errors import FitError, InputError, choose
from fanin.files import PathLike, check_writable
from fanin.flow.build import board_target
from fanin.flow.choice import FanIn, fan_ins, least_at2
from fanin.flow.evaluate import evaluate, hold_out
from fanin.flow.export import core_verilog
from fanin.flow.inputs import checked_seed, noted
from fanin.flow.predict import golden_outputs
from fanin.fpga.boards import BOARDS, Board
from fanin.fpga.families import FAMILIES, ICE40, Family
from fanin.fpga.synthesis import synthesise
from fanin.golden.ram import room
from fanin.hdl.design import Design
from fanin.model import Model, Training

# Registers that have no LUT to share a cell with, and the serial link, need the rest.
_SHARE_FOR_LUTS = 0.6
# A fuller device routes slowly, or not at all.
_FULLEST = 0.92
_LINK_CELLS = 300
_ATTEMPTS = 6


def train(
    data: Source,
    output: PathLike | None = None,
    *,
    kind: str = "lut",
    label: str | None = None,
    test: Source | None = None,
    luts: int | None = None,
    family: str | None = None,
    board: str | None = None,
    effort: str = "normal",
    image: tuple[int, int] | None = None,
    fan_in: FanIn = None,
    seed: int = 0,
    **parameters: Any,
) -> Model:
    """Train a network on ``data``, and save it as ``output`` if that is given.

    ``luts`` bounds the whole core on ``family``, and synthesis confirms it. With none, the size
    suits the data, and fits ``board`` or else the family's smallest device. Accuracy is measured
    on ``test``, or else on a fifth of the rows, which are held out from training.

    Other ``parameters`` are those of the kind's estimator. With no ``luts``, the kind ``boxes`` is
    as large as the training rows need.
    """
    seed = checked_seed(seed)
    if output is not None:
        check_writable(output, folder=False, inputs=[data, test])
    chosen_board = None if board is None else choose("board", board, BOARDS)
    chosen_family = family_for(family, chosen_board, ICE40)
    if chosen_family.liberty:
        raise InputError("A model is trained for an FPGA family. Then `report --family asic`.")
    if chosen_board and luts is not None and luts > chosen_board.device.luts:
        raise FitError(
            f"A core of {luts:,} LUTs cannot fit the {chosen_board.name}, whose "
            f"{chosen_board.device.name} has {chosen_board.device.luts:,}. Give a smaller --luts, "
            "or none."
        )
    estimator = catalogue.estimator_class(kind)(random_state=seed)
    takes, sizes = estimator.get_params(), fan_ins(fan_in, chosen_family)
    for name, value in {**parameters, "fan_in": fan_in}.items():
        if value is not None and name not in takes:
            raise InputError(f"The kind {kind} takes no --{name.replace('_', '-')}")
    for name, given in ("effort", effort != "normal"), ("image", image):
        if given and name not in takes:
            progress.note(f"--{name} makes no difference to the kind {kind}.")

    design_class = catalogue.design_class(kind)
    continuous = design_class.continuous
    training = noted(load_training(data, label=label, continuous=continuous))
    if test is None:
        training, testing = hold_out(training, seed)
    else:
        classes = () if continuous else np.unique(np.asarray(training.y))
        testing = noted(load_test(test, training.schema, labels=classes, continuous=continuous))
    devices = [chosen_board.device] if chosen_board else chosen_family.devices
    settings = {
        "tuple_size": takes.get("tuple_size") and chosen_family.lut_inputs,
        "lut_inputs": chosen_family.lut_inputs,
        "ram": [device.ram for device in devices] or (room.USUAL, room.MODEL_FILE),
        "room": int(_SHARE_FOR_LUTS * devices[0].luts) if devices else None,
        "effort": effort,
        "image": image or training.schema.image,
        "fan_in": sizes[0] if len(sizes) == 1 else chosen_family.lut_inputs,
    } | {name: value for name, value in parameters.items() if value is not None}
    estimator.set_params(**{k: v for k, v in settings.items() if k in takes and v is not None})

    def fit(budget: int | None) -> tuple[Any, int | None]:
        estimator.set_params(luts=budget).fit(training.X, training.y)
        design = design_class.lower(estimator, training.schema.features)
        return design, estimator.luts_

    if len(sizes) > 1:
        trial = fit(luts)[0]
        trials = [replace(trial, fan_in=size) for size in sizes]
        estimator.set_params(fan_in=least_at2(trials, chosen_family, seed).fan_in)
    # A budget that the user gave is not cut to fit a board: the build says by how much it misses.
    design, budget, used = _fit_to(
        fit,
        luts,
        chosen_family,
        None if luts else chosen_board,
        fixed=bool(parameters.get("nodes")),
    )
    _note_silent_classes(design, training)
    model = Model(
        design,
        training.schema,
        chosen_family.name,
        Training(len(training.X), budget, used, effort, seed),
        evaluate(design, testing, "held-out" if test is None else "test"),
    )
    if output is not None:
        modelfile.save(model, output)
    return model


def family_for(name: str | None, board: Board | None, default: Family) -> Family:
    """The family that is named, or else the board's. They must agree."""
    if name is None:
        return board.family if board else default
    family = choose("family", name, FAMILIES)
    if board and board.family is not family:
        raise InputError(f"The {board.name} is of family {board.family.name}, not {family.name}")
    return family


def _fit_to(
    fit: Callable[[int | None], tuple[Design, int | None]],
    luts: int | None,
    family: Family,
    board: Board | None,
    *,
    fixed: bool,
) -> tuple[Design, int, int]:
    """Train, synthesise, and train again with less for as long as the core is too large.

    That is no use if its nodes are ``fixed``. Returns the design, the budget that it had to meet,
    and its LUTs.
    """
    aim = luts
    for _ in range(_ATTEMPTS):
        design, aim = fit(aim)
        luts = luts or aim
        area = synthesise(core_verilog(design), family).total
        fullness = area.luts / luts if luts else 0
        # Most cores would fit even if no register shared a cell with a LUT.
        at_most = area.luts + area.flip_flops + len(design.used_bits) + _LINK_CELLS
        if board and at_most > _FULLEST * board.device.luts:
            cells = board_target(design, board).cells_used()
            fullness = max(fullness, cells / (_FULLEST * board.device.luts))
        if fullness <= 1:
            return design, luts or area.luts, area.luts
        if design.tables and fixed:
            nodes = int(design.tables.nodes / fullness)
            raise FitError(
                f"With {design.tables} the core has {area.luts:,} LUTs, too many. Give "
                + (f"--nodes {nodes} or fewer." if nodes else "a larger --luts.")
            )
        aim = int(0.98 * min(aim or area.luts, area.luts) / fullness)
        progress.note(f"The core came to {area.luts:,} LUTs, too many. Training a smaller one.")
    raise FitError(f"After {_ATTEMPTS} tries the core is still too large, at {area.luts:,} LUTs")


def _note_silent_classes(design: Design, training: Dataset) -> None:
    """A high accuracy can hide a class that the model has given up on."""
    if not design.class_labels:
        return
    predicted = set(np.unique(golden_outputs(design, training.X)[:, 0]))
    silent = [str(name) for at, name in enumerate(design.class_labels) if at not in predicted]
    if silent:
        progress.note(
            f"The model never predicts {listed(silent)}, even on its training rows. "
            "More rows of such a class, or a larger --luts, may help."
        )
