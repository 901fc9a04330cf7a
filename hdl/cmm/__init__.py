"""A correlation matrix memory in block RAM."""
