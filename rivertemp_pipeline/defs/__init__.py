"""The Dagster definitions: assets, checks, jobs and sensors."""
