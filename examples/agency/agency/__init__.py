"""A water agency's own Dagster project, with a rivertemp study inside it."""
