"""Finds the prints on a scan: a network maps them, and each side is then fitted to its edge."""
