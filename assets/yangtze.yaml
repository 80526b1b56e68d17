# The design of "Thermal-Process-Informed Input-Variable Selection for Multi-Site Short-Term River
# Water-Temperature Forecasting in the Upper and Middle Reaches of the Yangtze River", Water 18(13), 1574.
#
# Its data are not public. Supply records/yangtze/<station>.csv for each station, beside this file's folder,
# with a row for each day from 2013-01-01 to 2015-12-31 and the daily means in the columns
# date, water_temp_c, air_temp_c and discharge_m3s. The paper has no discharge for Nanjinguan or Badong.
name: yangtze
title: The upper and middle Yangtze
timezone: Asia/Shanghai
sources: ["../records/yangtze/{station}.csv"]
stations:
  - {station: gangtuo, name: Gangtuo, group: natural}
  - {station: batang, name: Batang, group: natural}
  - {station: panzhihua, name: Panzhihua, group: natural}
  - {station: xiangjiaba, name: Xiangjiaba, group: regulated}
  - {station: huanglingmiao, name: Huanglingmiao, group: regulated}
  - {station: nanjinguan, name: Nanjinguan, group: regulated}
  - {station: yichang, name: Yichang, group: regulated}
  - {station: cuntan, name: Cuntan, group: disturbed}
  - {station: badong, name: Badong, group: disturbed}
models: [persistence, lstm, xlstm]
schemes: [no_discharge, with_discharge]
grid:
  window: [10, 20, 30]
  learning_rate: [0.0001, 0.0005, 0.001]
  batch_size: [16, 32, 64]
epochs: 100
seed: 42
dates: [2015-02-15, 2015-05-15, 2015-08-15, 2015-11-15]
# Each date is forecast by fits that end the day before. The test period starts on the first date.
refit: each_date
