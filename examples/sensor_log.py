"""From a sensor log in a spreadsheet to checked Verilog and a bitstream for an iCEBreaker.

The log is made up here: a pump's readings, as a German spreadsheet would save them. The results
go into pump/. From a shell, the same is:

    fanin run pump.csv --label state --luts 150 --effort low --board icebreaker -o pump
    fanin predict pump/model.fanin today.csv -o states.csv
"""

from pathlib import Path

import numpy as np
import pandas as pd

import fanin

rng = np.random.default_rng(0)


def readings(rows: int) -> pd.DataFrame:
    """A worn bearing shakes and runs hot. A dry pump draws less current, and builds no pressure."""
    state = rng.choice(["healthy", "worn bearing", "running dry"], rows, p=[0.6, 0.2, 0.2])
    worn, dry = state == "worn bearing", state == "running dry"
    log = {
        "state": state,
        "temperature (°C)": rng.normal(48 + 11 * worn + 5 * dry, 4).round(1),
        "vibration (mm/s)": rng.normal(3 + 2.5 * worn, 0.7).round(2),
        "current (A)": rng.normal(7.5 - 2 * dry, 0.6).round(2),
        "pressure (bar)": rng.normal(4 - 1.5 * dry, 0.5).round(2),
    }
    return pd.DataFrame(log)


# A title above the header, semicolons, decimal commas and a few lost readings need no options.
log = readings(1000)
log.loc[[17, 404], "pressure (bar)"] = np.nan
with Path("pump.csv").open("w", encoding="utf-8-sig", newline="") as sheet:
    sheet.write("Pump 7, test stand\n\n")
    log.to_csv(sheet, sep=";", decimal=",", index=False)

with fanin.progress.show():
    report = fanin.run(
        "pump.csv", "pump", label="state", luts=150, effort="low", board="icebreaker"
    )
print(f"{report.evaluation.accuracy:.1%} of the held-out rows are right")
print(f"{report.area.luts} LUTs at {report.timing.fmax_mhz:.0f} MHz: see pump/report.html")

# What a design of your own must put on s_axis_tdata. pump/manifest.json has the same.
for field in fanin.load("pump/model.fanin").design.ports.input.fields:
    bits = f"[{field.lsb + field.width - 1}:{field.lsb}]"
    print(f"{bits:8} {field.name} = {field.offset:g} + {field.scale:g} × code")

# Later rows are matched by their columns' names, and need not have a state.
readings(200).to_csv("today.csv", index=False)
fanin.predict("pump/model.fanin", "today.csv", "states.csv")
