"""Scores a model on upright photos that are turned and saved again."""
