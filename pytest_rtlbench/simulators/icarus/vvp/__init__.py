"""The text that Icarus compiles to and vvp runs. Only this package reads or changes it.

Every signal has a label there, whatever its scope. A `;` ends an instruction and starts a comment,
so each added instruction needs a line of its own.
"""
