"""Intervals for one score. `choice` says which method serves which data."""
