"""Verilog or a mapped netlist, reduced to multiplexers, flip-flops and memories."""
