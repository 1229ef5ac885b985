"""Training of the two SVM layers."""
