"""What `view`, `reward` and `history` take. Configs are checked without importing the engine."""

VIEWS = ("table", "cards", "counting", "open")  # each shows all that those before it do
REWARD_NAMES = ("sparse", "cards")  # in the order of the engine's numbers for them
MAX_HISTORY = 128
