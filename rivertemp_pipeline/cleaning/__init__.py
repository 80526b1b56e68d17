"""Quality flags, then local days."""
