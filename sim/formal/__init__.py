"""Proofs about a machine, by SAT and by binary decision diagrams."""
