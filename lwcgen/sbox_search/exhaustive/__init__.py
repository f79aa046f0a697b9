"""Settles the gate count of tables of up to 4 inputs by trying every circuit."""
