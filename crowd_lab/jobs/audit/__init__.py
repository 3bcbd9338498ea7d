"""`crowd audit`: what a checked random sample says of all the labels."""
