"""A real two-node Ray cluster, on loopback."""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest
import tomli_w

from tests.experiments.watching import MANY_SHARDS, TINY_TRAINING, shards_of, start_run
from tests.support import war
from war_env import agents, experiments
from war_env.experiments.runs.cluster import quiet_environment

TWO_NODES = """
import sys
from ray.cluster_utils import Cluster
node = {"num_cpus": 1, "object_store_memory": 10**8}
cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
cluster.add_node(**node)
print("ready", cluster.address, flush=True)
sys.stdin.read()
cluster.shutdown()
"""


@pytest.fixture
def cluster(tmp_path_factory):
    home = tmp_path_factory.mktemp("ray")
    secret = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    variables = os.environ | quiet_environment(home) | secret
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-c", TWO_NODES]
    with subprocess.Popen(command, env=variables, cwd=home, **pipes) as nodes:
        address = next(line for line in nodes.stdout if line.startswith("ready")).split()[1]
        assert address.startswith("127.0.0.1:")
        yield SimpleNamespace(address=address, variables=variables, root=psutil.Process(nodes.pid))
        nodes.communicate()


def busy_worker(cluster):
    for process in cluster.root.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "ray::_on_worker" in " ".join(process.cmdline()):
                return process
    return None


def test_two_nodes_give_the_results_of_one_process_even_if_a_worker_is_killed(cluster):
    Path("many.toml").write_text(MANY_SHARDS)
    expected = experiments.run("many.toml", "here", workers=1).read_bytes()
    variables = cluster.variables
    with start_run("many.toml", "there", "--ray", cluster.address, env=variables) as process:
        while not (worker := busy_worker(cluster)):
            assert process.poll() is None
        worker.kill()
        assert len(shards_of("there")) < len(shards_of("here"))
    assert process.returncode == 0
    assert Path("there/results.csv").read_bytes() == expected

    # The nodes work in another folder, so agents and code reach them only through Ray.
    Path("mine.py").write_text("class Low:\n    act = lambda self, seen, masks: masks.argmax(1)\n")
    Path("train.toml").write_text(tomli_w.dumps(TINY_TRAINING | {"against": ["mine:Low"]}))
    war("run", "train.toml", "--out", "trained", "--ray", cluster.address, variables=variables)
    assert agents.load("trained/agents/point0-seed1").rules.ranks == 4


def test_a_local_ray_gives_the_same_results():
    Path("small.toml").write_text('preset = "mini"\n[sweep]\nface_down = [1]\n')
    war("run", "small.toml", "--out", "there", "--ray", "local")
    assert (
        Path("there/results.csv").read_bytes() == experiments.run("small.toml", "here").read_bytes()
    )


def test_a_cluster_that_is_not_there_is_reported():
    with socket.socket() as silent, pytest.raises(ValueError, match="no Ray cluster answers"):
        silent.bind(("127.0.0.1", 0))
        experiments.run({"games": 2}, "out", ray=f"127.0.0.1:{silent.getsockname()[1]}")
