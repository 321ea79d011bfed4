"""Presents Judge Cards: sentences, tables, charts and the files made of them."""
