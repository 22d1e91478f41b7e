"""Training networks. It imports torch only once training starts."""
