"""Plumbing that every step uses: files, text and the cache folder."""
