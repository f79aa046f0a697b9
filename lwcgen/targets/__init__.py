"""Back ends. Nothing here knows a cipher by name."""
