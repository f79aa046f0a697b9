"""Generates fast, verified AVR assembly for lightweight block ciphers."""
