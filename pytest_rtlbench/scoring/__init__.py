"""From verdicts to scores: the metrics, their intervals and the summary of a run."""
