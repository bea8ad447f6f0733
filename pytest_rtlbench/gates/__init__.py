"""From scores to a decision: floors, ceilings and the comparison with a baseline."""
