"""How is a config carried out? Its plan, its shards, who does them, and where they are kept."""
