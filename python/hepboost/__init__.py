"""Boosted decision trees for particle physics."""
