"""What `docs/refresh.py` runs, with a module for each kind of generated thing."""
