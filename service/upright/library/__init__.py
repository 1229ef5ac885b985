"""Photos on disk: search for them, plan each correction, apply it, and take it back."""
