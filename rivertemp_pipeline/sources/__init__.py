"""Fetch and read: one module per source or file format."""
