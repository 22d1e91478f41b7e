"""What happens at the table? What docs/rules.md says, and nothing else."""
