"""rivertemp: from a river's raw records to water-temperature forecasts and published tables."""
