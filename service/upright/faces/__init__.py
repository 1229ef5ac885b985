"""The face detector, a cascade of four layers. Start reading at `finder.py` and `detector.py`."""
