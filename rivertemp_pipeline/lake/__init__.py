"""Storage, and the record of what made each file."""
