"""Measuring a test's strength with mutants of the reference, and making it stronger."""
