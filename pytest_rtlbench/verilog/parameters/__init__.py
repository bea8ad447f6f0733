"""A module's parameters: which it has, how it uses them, and which values are worth a test."""
