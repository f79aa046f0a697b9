"""Runs generated code, under simavr or the built-in interpreter, and checks what it does."""
