"""A module for each container, and for the metadata blocks that they share."""
