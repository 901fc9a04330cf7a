"""Networks of threshold gates, after Beiu: "Constant fan-in digital neural networks are
VLSI-optimal"."""
