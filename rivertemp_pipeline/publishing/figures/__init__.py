"""Plots: plain functions from tables to matplotlib figures, all in the look of `style`."""
