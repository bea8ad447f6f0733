"""The generated comparison: the reference is recorded once, and each design is played alone."""
