"""Trains the print finder on composed scans."""
