"""Turn small neural networks into checked hardware."""
