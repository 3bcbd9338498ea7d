"""What the built-in policies share: running a kernel, and ranking its scores."""
