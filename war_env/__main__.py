"""`python -m war_env` is the `war` command."""

import runpy

runpy.run_module("war_env.experiments.cli", run_name="__main__")
