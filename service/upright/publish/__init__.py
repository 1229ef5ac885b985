"""Makes pictures for the web: upright, resized, in sRGB, and without metadata."""
