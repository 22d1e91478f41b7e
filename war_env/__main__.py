"""`python -m war_env` is the `war` command."""

import pkgutil

if __name__ == "__main__":
    # By name, as the console script does: this package imports nothing from above it.
    pkgutil.resolve_name("war_env.experiments.cli:main")()
