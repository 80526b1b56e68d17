"""The serial link to the Arduino logger."""
