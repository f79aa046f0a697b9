"""S-box tables in, circuits out. Usable without the rest of lwcgen."""
