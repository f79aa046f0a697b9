"""Recognises how a wide S-box was designed, and writes circuits that follow that design."""
