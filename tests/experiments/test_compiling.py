"""`war compile`"""

from tests.support import python, war
from war_env.support import files

UNUSED_KERNELS = """if True:
    import gc, importlib, pkgutil, sys
    from war_env.engine import compiler
    from war_env.experiments.compiling import PARTS

    for part in PARTS.values():
        part()
    import war_env
    for package in ("engine.drivers", "agents.exact", "agents.search", "experiments.measures"):
        path = importlib.import_module(f"war_env.{package}").__path__
        for module in pkgutil.iter_modules(path, f"war_env.{package}."):
            if compiler.HAS_RUNS or not module.name.endswith(".runs"):
                importlib.import_module(module.name)
    kernels = [own for own in gc.get_objects() if type(own).__name__ == "Kernel"]
    print(len(kernels), *(own.__name__ for own in kernels if not own.overloads))"""


def test_its_parts_use_every_kernel():
    count, *unused = python(UNUSED_KERNELS, WAR_ENV_PIPELINE="auto").split()
    assert int(count) > 50
    assert not unused


def test_it_names_the_cache():
    assert war("compile").stdout == f"All is compiled, in {files.cache_folder()}\n"


def test_a_cache_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    done = war("compile", check=False, variables={"WAR_ENV_CACHE": str(tmp_path / "file")})
    assert done.returncode
    assert done.stderr.startswith("error: cannot write to the cache")
