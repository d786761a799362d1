"""Periodic cells of short fibers: generated from a material file, or read from a user's array."""

from dmnkit.microstructure.cell import Cell, read_cell, require_memory

__all__ = ["Cell", "read_cell", "require_memory"]
