"""The optional networks. Only this package imports PyTorch."""
