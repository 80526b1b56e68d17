"""Written by the training command. As code, it makes what older weights made stale."""

SHA256 = "27ffb44320b375092b0241abd6d0fdf1e9b5cbb8c9118c429b53114fc4653010"
