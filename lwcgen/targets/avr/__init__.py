"""The classic 8-bit AVR core."""
