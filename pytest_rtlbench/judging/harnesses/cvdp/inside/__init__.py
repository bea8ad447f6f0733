"""The code that runs in a harness's own Python, which has none of this package's dependencies.

That Python's cocotb is pinned, so its private names can be relied on.
"""
