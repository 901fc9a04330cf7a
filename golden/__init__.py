"""Floating-point models and their training. Nothing here knows of Amaranth."""
