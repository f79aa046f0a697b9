"""Exact synthesis with a SAT solver: smaller circuits, and proofs that there are none."""
