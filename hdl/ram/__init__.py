"""N-tuple networks that learn on the chip, around one address generator and one RAM node."""
