"""One module per forecaster, all behind `protocol.Forecaster`."""
