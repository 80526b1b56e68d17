"""Makes the shipped weights. Nothing else imports this package, which needs torch."""
