"""Reading a config: its keys, its sweep, its agents and its files."""
