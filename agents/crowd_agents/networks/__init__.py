"""Plain torch modules that map a batch of raw observations to logits and values."""
