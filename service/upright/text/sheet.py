from upright.text.strokes import StrokeMap as Sheet  # noqa: F401
