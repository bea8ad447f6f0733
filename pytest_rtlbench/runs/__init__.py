"""Driving a run through all its steps. Nothing here needs pytest."""
