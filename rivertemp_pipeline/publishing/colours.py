"""The colours of every figure and chart."""

INK, GREY, FAINT = "#1c2733", "#7b8794", "#e4e8ec"
# Okabe and Ito's colours, which stay apart under colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#6b4c9a", "#8c6d31")
BLUE, RED = PALETTE[:2]
