"""Running a CVDP problem's own harness in the sandbox, where upstream uses Docker."""
