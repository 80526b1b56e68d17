"""The Yangtze paper's LSTM and xLSTM (section 2.4), and their one trainer.

`lstm` and `xlstm` hold one day of each cell, `network` the layers around it, and `training` the epochs.
`stack` trains many fits at once on a GPU. Only `forecaster` and `gpu` load with a study.
"""
