"""Block, ECB, CBC and CTR, and the storage of round keys, written once for all ciphers."""
