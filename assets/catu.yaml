# The river of "Hybrid PINN-LSTM Model for River Temperature Prediction", Journal of Computer and
# Communications 13, 115-134.
#
# We have not seen the files of its Kaggle data set. If their columns are not recognised, the build lists
# them and prints the `columns`, or the `units`, to paste under the Kaggle source.
name: catu
title: The Catu River at Alagoinhas, Bahia
timezone: America/Bahia
stations:
  - station: catu
    name: Catu River
    latitude: -12.168
    longitude: -38.407
    reach: {length_m: 1000}
    sources:  # on each day, the first that has a value gives it
      - kind: kaggle
        dataset: corcova/caturiverbahia  # the latest version; `version: N` pins one
        path: ../records/kaggle  # for a ZIP saved by hand, if the build says that Kaggle refuses
      # The paper's weather station, Alagoinhas (83249), is in no yearly ZIP. To use it, order its daily
      # export at bdmep.inmet.gov.br and save it in records/catu/, beside this file's folder.
      - label: alagoinhas
        path: ../records/catu/dados_83249_*
        optional: true
        credit: Instituto Nacional de Meteorologia (INMET), Brazil, BDMEP
        terms: Published openly with no stated licence.
      - kind: inmet
        label: feira-de-santana  # an automatic station 59 km away
        site: A413
        start: 2016-01-01
        end: 2023-12-31
        path: ../records/inmet  # likewise, for 2016.zip to 2024.zip
models: [persistence, ridge, pinn_lstm]
schemes: [no_discharge]
test_start: 2023-01-01  # the year of the paper's own measurements
threshold_c: 21
