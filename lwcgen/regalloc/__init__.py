"""Lowers three-operand code to two-operand code with few copies, and checks the result."""
