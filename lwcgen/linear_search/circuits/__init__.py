"""`lwcgen linear search`: a matrix over GF(2) in, a circuit of XORs out."""

from lwcgen.linear_search.circuits.export import export_file, export_text
from lwcgen.linear_search.circuits.result import LinearResult
from lwcgen.linear_search.circuits.searching import search

__all__ = ["LinearResult", "export_file", "export_text", "search"]
