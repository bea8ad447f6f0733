"""Rewards for reinforcement learning, for TRL, verl and OpenRLHF."""
