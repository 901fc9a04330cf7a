"""A model's way through a file, and back to Verilog."""

import fanin
from fanin.flow import export


def check_same_files(subject, folder):
    for name in (export.VERILOG_FILE, export.MANIFEST_FILE):
        # Not compared in the assertion, where pytest would take minutes over the difference.
        same = (folder / name).read_bytes() == (subject.folder / name).read_bytes()
        assert same, f"{folder / name} is not {subject.folder / name}"


def check_saving(subject, folder):
    fanin.save(subject.model, folder / "model.fanin")
    # The cache on disk is keyed on the elaborated design, so only this one could hide a change.
    export._exported.clear()
    fanin.rtl(folder / "model.fanin", folder, scores=subject.scores)
    check_same_files(subject, folder)
