"""An open platform, where every batch goes to a new worker."""
