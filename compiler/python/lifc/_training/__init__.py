"""Training through a target's rounding. Its modules need PyTorch, except for `command`."""
