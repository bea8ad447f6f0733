"""From an answer to something that can run: translating it, and compiling it under the guard."""
