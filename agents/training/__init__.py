"""Training networks. Only this package imports torch, and only once training starts."""
