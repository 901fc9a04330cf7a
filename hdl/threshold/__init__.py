"""Threshold gates and their networks in hardware."""

from fanin.hdl.threshold.blocks import ComparisonTree, ThresholdGate, at_least, greater
from fanin.hdl.threshold.gates import place, threshold_gate

__all__ = ["ComparisonTree", "ThresholdGate", "at_least", "greater", "place", "threshold_gate"]
