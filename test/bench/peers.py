"""Other programs that start a command under limits. They run only in the guest."""

import json
import subprocess
from pathlib import Path

from node import SCOPE
from racing import WORK, command


def systemd_run():
    return command(*"systemd-run --quiet --scope -p AllowedCPUs=0 -p AllowedMemoryNodes=0 "
                    "-p MemoryMax=256M /bin/true".split())


def crun():
    """The same limits, and no isolation but the mount namespace that crun insists on."""
    bundle = WORK / "bundle"
    (bundle / "rootfs").mkdir(parents=True)
    subprocess.run(["mount", "--bind", "/", bundle / "rootfs"], check=True)
    (bundle / "config.json").write_text(json.dumps({
        "ociVersion": "1.0.2", "root": {"path": "rootfs"}, "mounts": [],
        "process": {"args": ["/bin/true"], "cwd": "/", "user": {"uid": 0, "gid": 0}},
        "linux": {"namespaces": [{"type": "mount"}], "cgroupsPath": f"{SCOPE}/crun",
                  "resources": {"cpu": {"cpus": "0", "mems": "0"},
                                "memory": {"limit": 256 << 20}}}}))
    return command("crun", "run", "--bundle", bundle, "bench")


def cgroup_tools():
    group = f"{SCOPE}/tools"
    both = f"cpuset,memory:{group}"
    steps = [command("cgcreate", "-g", both),
             command("cgset", "-r", "cpuset.cpus=0", "-r", "cpuset.mems=0",
                     "-r", "memory.max=256M", group),
             command("cgexec", "-g", both, "/bin/true"),
             command("cgdelete", "-g", f"memory:{group}")]
    return lambda: sum(step() for step in steps)


def slurm_step():
    """One more step in an allocation that exists, which leaves out the wait for the scheduler."""
    subprocess.run([Path(__file__).parent.parent / "cluster/slurm-up", "native"], check=True,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    subprocess.run("salloc --quiet --no-shell --mem 256M".split(), check=True)
    job = subprocess.check_output("squeue --noheader --format %i".split(), text=True).strip()
    return command("srun", "--jobid", job, "/bin/true")


def stop_slurm():
    subprocess.run("scancel --me && scontrol shutdown", shell=True, check=True)
