"""From a reply to an answer: finding the code, or the line, in what a model wrote."""

# Stored with each run. Raise it when the same reply can give another answer.
EXTRACTOR_VERSION = 5
