import pytest

import fanin
from fanin.errors import InputError
from fanin.flow.choice import measure_unpipelined
from fanin.fpga.families import ASIC, find_family
from fanin.hdl.threshold.comparator import ComparatorDesign


def cell(name, area, function, inputs, delay):
    table = f'(flat) {{ values ("{delay}, {delay}", "{delay}, {delay}"); }}'
    arcs = "".join(
        f'timing () {{ related_pin : "{pin}"; timing_sense : non_unate; cell_rise {table} '
        f"cell_fall {table} rise_transition {table} fall_transition {table} }}\n"
        for pin in inputs
    )
    pins = "".join(f"pin ({pin}) {{ direction : input; capacitance : 0.01; }}\n" for pin in inputs)
    output = f'pin (Y) {{ direction : output; function : "{function}";\n{arcs} }}'
    return f"cell ({name}) {{ area : {area};\n{pins}{output} }}\n"


@pytest.fixture
def toy(tmp_path):
    """A library whose delays do not depend on load, so that sums can be done by hand."""
    path = tmp_path / "my cells.lib"
    path.write_text(
        'library (toy) { delay_model : table_lookup; time_unit : "1ns";\n'
        "capacitive_load_unit (1, pf);\n"
        "lu_table_template (flat) { variable_1 : input_net_transition;\n"
        'variable_2 : total_output_net_capacitance; index_1 ("0, 9"); index_2 ("0, 9"); }\n'
        + cell("BUF", 0.75, "A", "A", 0.5)
        + cell("INV", 0.25, "!A", "A", 0.1)
        + cell("NAND", 0.5, "!(A&B)", "AB", 0.2)
        + cell("NOR", 0.5, "!(A|B)", "AB", 0.25)
        + "}\n"
    )
    return path


def test_area_and_delay_come_from_any_liberty_file(toy):
    # a > b on one bit is NOR(not a, b).
    found = measure_unpipelined(ComparatorDesign(bits=1, fan_in=3), find_family("asic", toy), 0)
    assert (found.device, found.area) == ("my cells", 0.75)
    assert found.period_ns == pytest.approx(0.35, abs=0.002)


def test_a_file_that_is_no_library_is_named(tmp_path):
    (tmp_path / "notes.lib").write_text("not a library\n")
    model = fanin.new("comparator", bits=2)
    with pytest.raises(InputError, match=r"notes\.lib .* Liberty file"):
        fanin.report(model, family="asic", liberty=tmp_path / "notes.lib")
    with pytest.raises(InputError, match="does not exist"):
        fanin.report(model, family="asic", liberty=tmp_path / "absent.lib")


@pytest.mark.skipif(not ASIC.liberty.is_file(), reason="needs Debian's qflow-tech-osu018")
def test_registers_cut_the_path_and_count_as_area(tmp_path):
    options = {"bits": 12, "circuit": "ripple"}
    plain, piped = (
        fanin.report(fanin.new("comparator", **options, logic_depth=depth), tmp_path, family="asic")
        for depth in (None, 3)
    )
    assert (plain.area.flip_flops, plain.timing.router) == (0, None)
    assert piped.area.flip_flops > 30
    assert piped.timing.area > 2 * plain.timing.area
    assert piped.timing.fmax_mhz > 1.5 * plain.timing.fmax_mhz
    assert "not routed" in (tmp_path / "report.html").read_text()
