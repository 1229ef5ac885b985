"""Reads which way the writing in a picture runs."""
