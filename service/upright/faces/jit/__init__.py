"""The compiler's plumbing: vector registers, a matrix product and the kernel cache."""
