"""The kinds of experiment. `registry` has their keys, and each other file does their work."""
