"""air2stream (Toffolon and Piccolroaz 2015, Environmental Research Letters 10, 114011)."""
