"""The face detector. It knows only arrays."""
