"""The compiled engine: the home of the rules. Nothing here checks its arguments."""
