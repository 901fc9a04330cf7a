"""Perceptrons with smooth activations, and their training."""
