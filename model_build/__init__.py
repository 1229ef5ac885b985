"""Offline training and evaluation of Upright models. Runs from a checkout."""
