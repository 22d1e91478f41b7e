"""The `Agent` class, the baselines, users' policies, the registry of names, and seating."""
