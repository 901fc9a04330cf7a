"""The name of a core, from which its modules, its files and its C identifiers take theirs."""

import re

from fanin.errors import InputError
from fanin.hdl.verilog import CORE, SEPARATOR, TOP

_LONGEST = 64

# IEEE 1800-2017 annex B, which has all of Verilog's.
_VERILOG = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before
begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle checker class
clocking cmos config const constraint context continue cover covergroup coverpoint cross deassign
default defparam design disable dist do edge else end endcase endchecker endclass endclocking
endconfig endfunction endgenerate endgroup endinterface endmodule endpackage endprimitive endprogram
endproperty endsequence endspecify endtable endtask enum event eventually expect export extends
extern final first_match for force foreach forever fork forkjoin function generate genvar global
highz0 highz1 if iff ifnone ignore_bins illegal_bins implements implies import incdir include
initial inout input inside instance int integer interconnect interface intersect join join_any
join_none large let liblist library local localparam logic longint macromodule matches medium
modport module nand negedge nettype new nexttime nmos nor noshowcancelled not notif0 notif1 null or
output package packed parameter pmos posedge primitive priority program property protected pull0
pull1 pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence
rcmos real realtime ref reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0
rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint shortreal
showcancelled signed small soft solve specify specparam static string strong strong0 strong1 struct
super supply0 supply1 sync_accept_on sync_reject_on table tagged task this throughout time
timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior trireg type typedef union
unique unique0 unsigned until until_with untyped use uwire var vectored virtual void wait wait_order
wand weak weak0 weak1 while wildcard wire with within wor xnor xor
"""
# Besides those above.
_C = """
alignas alignof and_eq asm auto bitand bitor bool catch char char8_t char16_t char32_t co_await
co_return co_yield compl concept const_cast consteval constexpr constinit decltype delete double
dynamic_cast explicit false float friend goto inline long mutable namespace noexcept not_eq nullptr
operator or_eq private public register reinterpret_cast requires short sizeof static_assert
static_cast switch template thread_local throw true try typeid typename typeof typeof_unqual using
volatile wchar_t xor_eq
"""
# Words that Icarus or Verilator keep for themselves.
_SIMULATORS = "mailbox process semaphore std wone wreal"
# With the core's folder on the include path, its header would hide one of these.
_HEADERS = """
complex ctype errno features fenv inttypes limits locale math setjmp signal stdarg stdbool stddef
stdint stdio stdlib strings tgmath unistd wchar wctype
"""
_RESERVED = {
    "a keyword of Verilog or SystemVerilog": _VERILOG,
    "a keyword of C or C++": _C,
    "a word that simulators reserve": _SIMULATORS,
    "the name of a standard C header": _HEADERS,
    "the name of a board's top module": f"{TOP} fanin_board",
}
_OWN_WIRES = re.compile(r"clk|rst|[sm]_axis_\w+|probe_\w+")


def check_name(name: object) -> str:
    """``name``, if it is safe. It has no :data:`SEPARATOR`, so it is no other core's submodule."""
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z](_?[A-Za-z0-9])*", name)):
        raise InputError(
            "A core's name is ASCII letters and digits, with single underscores between them, and "
            f"starts with a letter, unlike {name!r}"
        )
    if len(name) > _LONGEST:
        raise InputError(f"A core's name has at most {_LONGEST} characters, not {len(name)}")
    for what, words in _RESERVED.items():
        if name in words.split():
            raise InputError(f"A core cannot be named {name!r}, which is {what}")
    if _OWN_WIRES.fullmatch(name):
        raise InputError(f"A core cannot be named {name!r}, which is kept for its ports and probes")
    return name


def renamed(verilog: str, name: str) -> str:
    """Generated ``verilog``, with every module under ``name``."""
    return re.sub(rf"\b{CORE}(?=\b|{SEPARATOR})", name, verilog)


def with_usual_name(verilog: str, name: str) -> str:
    """``verilog`` with the modules of ``name`` called what benches and synthesis look for.

    A wire or a port may be called ``name`` too, so the top is renamed only where it is declared.
    """
    verilog = re.sub(rf"\b{name}(?={SEPARATOR})", CORE, verilog)
    return re.sub(rf"(\bmodule(?:\s|/\*.*?\*/|//.*\n)+){name}(?![\w$])", rf"\1{CORE}", verilog)
