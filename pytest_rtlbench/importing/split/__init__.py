"""Splitting an import into a training suite and a test suite, with no leak between them."""
