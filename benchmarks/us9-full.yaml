# The whole Yangtze design on nine US gauges, at one origin: 972 fits of 100 epochs. See docs/results.md.
name: us9
title: The Yangtze design on nine US gauges
stations: ../../shared/data/rivers/us9/stations.csv
sources:
  - path: ../../shared/data/rivers/us9/{station}.csv
    variables: [water_temp_c, air_temp_c, discharge_m3s]
    credit: U.S. Geological Survey (water temperature, discharge); PRISM Climate Group (air temperature)
models: [persistence, lstm, xlstm]
schemes: [no_discharge, with_discharge]
grid: {window: [10, 20, 30], learning_rate: [0.0001, 0.0005, 0.001], batch_size: [16, 32, 64]}
epochs: 100
dates: [2019-11-15, 2020-02-15, 2020-05-15, 2020-08-15]
