"""Experiments from configs: planning the work, doing it in shards, and storing it."""
