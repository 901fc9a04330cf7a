"""A HyperNet in fixed point, folded onto one chain of interpolators."""
