"""Amaranth components, and the lowering of golden models to integer designs."""
