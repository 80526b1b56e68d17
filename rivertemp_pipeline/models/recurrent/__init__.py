"""The Yangtze paper's LSTM and xLSTM (section 2.4), and their one trainer.

`lstm` and `xlstm` hold one day of each cell, `network` the layers around it, and `training` the epochs.
Only `forecaster` loads with a study; the others need Numba.
"""
