"""Target-neutral words: what models are written in, and what they are traced to."""
