"""Simulated annealing on circuits, scored in the cost that was asked for."""
