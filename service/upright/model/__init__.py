"""A model as data: its card, its folder on disk, and the shipped one."""
