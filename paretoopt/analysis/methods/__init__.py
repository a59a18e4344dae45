"""Intervals for one score at one look. `choice` says which method serves which data."""
