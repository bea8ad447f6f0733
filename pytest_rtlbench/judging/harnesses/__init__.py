"""The ways of testing a design: a module or a package for each. `base.py` says what one is."""
