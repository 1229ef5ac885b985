"""Training and evaluation pictures, their labels, and what age and scanners do to them."""
