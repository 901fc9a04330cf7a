"""RAMs' first contents as hex files."""

import pytest

from fanin.flow.export import core_verilog
from fanin.hdl.contents import with_hex_files
from tests.support import learner


def ram(words, width=8, depth=100):
    lines = "".join(f"    m[{at}] = {width}'h{word:02x};\n" for at, word in words)
    return f"  reg [7:0] m [{depth - 1}:0];\n  initial begin\n{lines}  end\n"


WORDS = [(at, 255 - at) for at in range(100)]


def test_a_whole_ram_is_moved():
    files = with_hex_files("a.v", f"before\n{ram(WORDS)}after")
    assert (
        files["a.v"] == 'before\n  reg [7:0] m [99:0];\n  initial $readmemh("a.v.0.hex", m);\nafter'
    )
    assert [int(word, 16) for word in files["a.v.0.hex"].split()] == list(range(255, 155, -1))


@pytest.mark.parametrize("text", [ram(WORDS[::-1]), ram(WORDS[:-1]), ram(WORDS, width=4)])
def test_an_edited_one_that_a_file_would_misstate_is_left(text):
    assert with_hex_files("a.v", text) == {"a.v": text}


def test_an_exported_cores_tables_are_found():
    design = learner("wisard", nodes=3, tuple_size=7, address_bits=7)
    assert len(with_hex_files("core.v", core_verilog(design))) == 1 + 3
