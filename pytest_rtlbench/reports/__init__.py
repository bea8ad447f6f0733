"""A run for people to read: in the terminal, in Markdown and as a web page."""
