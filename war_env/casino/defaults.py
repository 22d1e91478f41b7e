"""The usual table, apart from the engine so that `war casino --help` can show it."""

DECKS, TIE_PAYS = 6, 10
