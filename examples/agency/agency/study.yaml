name: rivers
simulated: true
stations: [upper, lower]
sources: {kind: asset, key: agency/gauges}
schemes: no_discharge
test_start: 2023-01-01
threshold_c: 18
models:
  - persistence
  - {name: robust, model: "agency.models:Robust", epsilon: 1.5}
tables: ["agency.tables:hot_days"]
