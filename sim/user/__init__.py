"""A user's own circuit and reference, made ready for the bench."""
