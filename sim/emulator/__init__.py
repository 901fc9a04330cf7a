"""A machine run bit-sliced: each bit of a word is a lane, with a stream or a fault of its own."""
