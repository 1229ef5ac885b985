"""Draws pages, and trains the network that reads which way writing runs."""
