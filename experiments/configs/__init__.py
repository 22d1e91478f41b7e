"""What does a config say? Its keys, its sweep and its agents; and the shipped studies."""
