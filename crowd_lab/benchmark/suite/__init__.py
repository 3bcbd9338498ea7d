"""`crowd suite`: frozen cells, played piece by piece and scored from floor to ceiling."""
