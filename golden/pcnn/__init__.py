"""Pulse-coupled neural networks, after Tarr and others: "Multispectral image analysis using pulsed
coupled neural networks"."""

from fanin.golden.pcnn.dynamics import Pulses, pulse
from fanin.golden.pcnn.neuron import Neuron
from fanin.golden.pcnn.segments import edges, equaliser, segments, stretch

__all__ = ["Neuron", "Pulses", "edges", "equaliser", "pulse", "segments", "stretch"]
