"""Running a config: its plan, its shards, the workers that play them, and their folder."""
