"""Redraw Beiu's valley of AT² against fan-in, beside trees of gates that are really built.

This writes valley.png, and the paper's two figures in theory/theory.html. Nothing is synthesised:
change the family to "ice40" to measure the trees too, which takes minutes.
"""

from matplotlib.figure import Figure

import fanin

WIDTHS, FAN_INS = [32, 256, 1024], range(4, 17)

study = fanin.theory("theory", bits=WIDTHS, fan_in=FAN_INS, family="none")

figure = Figure(figsize=(10, 3.8), layout="constrained")
for bits, axes in zip(WIDTHS, figure.subplots(1, len(WIDTHS)), strict=True):
    trees = [row for row in study.rows if row.circuit == "tree" and row.bits == bits]
    curves = {
        "equation 3": {row.fan_in: row.formula.at2 for row in trees},
        "counted on the gates": {row.fan_in: row.counted.at2 for row in trees},
    }
    for source, at2 in curves.items():
        axes.semilogy(list(at2), list(at2.values()), "o-", label=source)
        print(f"{bits} bits, {source}: AT² is least at fan-in {min(at2, key=at2.get)}")
    axes.axvspan(6, 9, color="0.9", label="the paper's optimum")
    axes.set(title=f"n = {bits}", xlabel="fan-in Δ", ylabel="AT²")
figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=3)
figure.savefig("valley.png")
