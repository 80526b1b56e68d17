"""Frozen releases of a study, and the audit that proves their numbers."""
