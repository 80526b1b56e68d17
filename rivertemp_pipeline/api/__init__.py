"""The functions that `import rivertemp_pipeline as rt` offers to scripts and notebooks."""
