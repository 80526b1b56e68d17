"""A simulated basin, written as raw files."""
