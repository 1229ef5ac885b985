"""Photos on disk: finding them, correcting them, and taking that back."""
