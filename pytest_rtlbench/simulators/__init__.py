"""The simulator. `base.py` says what the judge may ask of one, and `icarus/` provides that."""
