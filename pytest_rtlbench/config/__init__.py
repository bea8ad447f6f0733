"""What the user asked for: the options, benchmarks.yaml and the settings that follow from them."""
