"""Conversations: reading one in any form, and finding the model's own last design in it."""
