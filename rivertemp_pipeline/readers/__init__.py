"""Reading files: one module per format or job. `reader.read_file` is the way in."""
