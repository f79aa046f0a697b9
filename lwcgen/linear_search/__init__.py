"""Short programs of byte operations for linear maps over GF(2), and the searches for them."""
