"""A study's report: one self-contained HTML page, in which every number is a cell of a stored table."""
