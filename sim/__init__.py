"""Co-simulation: cocotb benches under Verilator."""
