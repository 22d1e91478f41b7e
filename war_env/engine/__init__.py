"""The compiled engine: the only copy of the rules. Nothing here checks its arguments."""
