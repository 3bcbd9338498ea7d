"""A folder for each world, with its belief and its simulated crowd side by side."""
