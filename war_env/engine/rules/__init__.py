"""The rules of War: what docs/rules.md says, and nothing else."""
