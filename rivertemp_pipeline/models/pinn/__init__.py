"""The Catu model: a physics-informed network, alone along a reach or feeding a bidirectional LSTM."""
