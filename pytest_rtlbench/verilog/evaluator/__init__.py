"""A second simulator for small stretches of stimulus, in which slang computes every value.

slang's constant evaluator knows the standard's types, widths and signs, but nothing of time. This
package adds processes and events around it. It gives up on whatever it does not model exactly.
"""
