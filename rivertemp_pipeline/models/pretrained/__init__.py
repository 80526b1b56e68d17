"""A model that needs no fitting: forecasts and reconstructions from weights that ship in the package."""
