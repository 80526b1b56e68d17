"""What each asset reads and writes in the lake. `graph` lists them; nothing here knows Dagster."""
