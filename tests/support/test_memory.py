import sys

import pytest

from war_env.support import memory

GB = 10**9
V1, V2 = "sys/fs/cgroup/memory", "sys/fs/cgroup"


@pytest.mark.parametrize(
    ("files", "room"),
    [
        pytest.param(
            {
                "proc/self/cgroup": "0::/slurm/job_7/step_0\n",
                f"{V2}/slurm/job_7/step_0/memory.max": "max\n",
                f"{V2}/slurm/job_7/memory.max": 4 * GB,
                f"{V2}/slurm/job_7/memory.current": 3 * GB,
                f"{V2}/slurm/job_7/memory.stat": f"anon {GB}\ninactive_file {2 * GB}\n",
                f"{V2}/slurm/memory.max": 64 * GB,
            },
            [3 * GB, 64 * GB],
            id="nested version 2",
        ),
        pytest.param(
            {
                "proc/self/cgroup": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n",
                f"{V1}/memory.limit_in_bytes": 2 * GB,
                f"{V1}/memory.usage_in_bytes": GB + 5,
                f"{V1}/memory.stat": "inactive_file 1\ntotal_inactive_file 5\n",
            },
            [GB],
            id="version 1 in a container",
        ),
        pytest.param({}, [], id="none"),
    ],
)
def test_every_enclosing_cgroup_counts_less_what_is_in_use(files, room, tmp_path):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(content))
    assert list(memory.room_in_cgroups(tmp_path)) == room


def test_the_tightest_limit_decides(monkeypatch):
    monkeypatch.setattr(memory, "room_in_cgroups", lambda: [64 * GB, GB // 10])
    with pytest.raises(ValueError, match=r"need 0\.20 GB .* 0\.10 GB are available; ask for less"):
        memory.require_memory("this", GB // 5, "ask for less")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces it")
def test_ulimit_counts_less_what_is_mapped(monkeypatch):
    import resource

    import psutil

    limit = psutil.Process().memory_info().vms + GB // 10
    limits = {resource.RLIMIT_AS: (limit, limit)}
    monkeypatch.setattr(resource, "getrlimit", lambda kind: limits.get(kind, (-1, -1)))
    with pytest.raises(ValueError, match="would need"):
        memory.require_memory("this", GB // 2)
