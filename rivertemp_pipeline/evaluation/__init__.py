"""Metrics, tables, significance, lags and attribution, as functions over data frames."""
