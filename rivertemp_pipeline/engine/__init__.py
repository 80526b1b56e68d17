"""The build engine: it finds the files that are stale, makes them, and records what made them."""
