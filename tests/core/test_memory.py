import subprocess
import sys

import pytest

from regretless import InputError
from regretless.core import memory

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="These limits are Linux's.")


@pytest.mark.parametrize(
    ("kind", "entry", "root", "file", "none"),
    [
        ("cgroup2", "0::/a/b/c", "/", "memory.max", "max"),
        ("cgroup", "4:cpu,memory:/a/b/c", "/", "memory.limit_in_bytes", "9223372036854771712"),
        ("cgroup", "4:memory:/docker/id/a/b/c", "/docker/id", "memory.limit_in_bytes", "9223372036854771712"),
    ],
)
@pytest.mark.parametrize("limited", ["", "a/b", "a/b/c"])
def test_the_limit_of_any_group_around_the_process_counts(
    kind, entry, root, file, none, limited, tmp_path, monkeypatch
):
    groups = tmp_path / "groups"
    (groups / "a/b/c").mkdir(parents=True)
    for group in ["", "a", "a/b", "a/b/c"]:
        (groups / group / file).write_text(f"{10**8 if group == limited else none}\n")
    (tmp_path / "cgroup").write_text(f"9:name=systemd:/elsewhere\n{entry}\n")
    (tmp_path / "mountinfo").write_text(
        f"1 0 8:1 / / rw - ext4 /dev/sda1 rw\n40 1 0:36 {root} {groups} rw shared:9 - {kind} cgroup rw\n"
    )
    monkeypatch.setattr(memory, "_PROCESS", tmp_path)
    memory.require_memory(0.9e8, "a job")
    with pytest.raises(InputError, match=r"needs about 0\.2 GB of memory, and this machine has 0\.1 GB"):
        memory.require_memory(2e8, "a job")


@pytest.mark.parametrize("limit", ["RLIMIT_AS", "RLIMIT_DATA"])
def test_a_cap_on_the_process_counts_less_what_is_taken(limit):
    script = f"""
import resource
from regretless.core.memory import machine_memory
resource.setrlimit(resource.{limit}, (10**9, 10**9))
taken = bytearray(2 * 10**8)
print(machine_memory())
"""
    assert 6e8 < int(subprocess.check_output([sys.executable, "-c", script])) < 8e8
