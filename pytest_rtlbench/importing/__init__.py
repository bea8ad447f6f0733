"""`rtlbench import`: from a repository's modules to problem folders."""
