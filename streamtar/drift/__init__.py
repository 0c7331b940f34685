"""Noticing change: the drift monitor, and whether a treatment has gone stale."""
