"""The observations: what each seat is shown."""
