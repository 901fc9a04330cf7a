"""Perceptrons in fixed point: in parallel, or folded onto multiply-accumulate units."""
