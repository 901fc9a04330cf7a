"""Synthesis, place and route, area and delay, and boards."""
