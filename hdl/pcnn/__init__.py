"""Pulse-coupled neuron arrays in hardware."""
