"""Trainers: each turns many samples into as many weight vectors at once."""
