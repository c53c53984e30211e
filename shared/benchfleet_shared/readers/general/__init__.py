"""Readers for home-made output. Each finds rows of cells, and `tabular` reads those."""
