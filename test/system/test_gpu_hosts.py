"""GPU hosts as they are sold. The kernel is real, and the drivers' files are made up."""

import contextlib
import json
import os
import re
import shutil
import stat
from pathlib import Path

import pytest

from harness import NUMA, boots, id_set, kernel, wait_until
from harness.gpus import CARD_A, CARD_B, GIB, Gpus, device_file
from test_c_interface import Daemon

pytestmark = boots("v2")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"{text}\n")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@contextlib.contextmanager
def mounted(node, source, target):
    source.mkdir(parents=True, exist_ok=True)
    node.call("mount", "--bind", source, target)
    try:
        yield
    finally:
        node.call("umount", "--lazy", target)


def machine_findings(node):
    done = node.pinfold("doctor --json machine", status=None)
    return [f"{found['level']}: {found['message']}"
            for found in map(json.loads, done.out.splitlines())][1:]


def mems_of(pid):
    return re.search(r"Mems_allowed_list:\s*(.*)", kernel.proc_file(pid, "status"))[1]


@pytest.fixture
def numa_status(node):
    """Takes node 1's CPUs away, and returns the driver's file that gives that node to GPU-a."""
    switches = [Path(f"/sys/devices/system/cpu/cpu{cpu}/online") for cpu in (2, 3)]
    path = node.dir / "driver/nvidia/gpus/0000:b1:00.0/numa_status"
    write(path, "Node:      1\nStatus:    online")
    for switch in switches:
        switch.write_text("0")
    try:
        # The kernel updates cpusets a moment later.
        top = kernel.hierarchies().get("cpuset", Path("/sys/fs/cgroup"))
        effective = top / f"cpuset.{'cpus.effective' if node.layout == 'v2' else 'effective_cpus'}"
        wait_until(lambda: set(id_set(effective.read_text())) == {0, 1})
        with mounted(node, node.dir / "driver", "/proc/driver"):
            yield path
    finally:
        for switch in switches:
            switch.write_text("1")


@boots(*NUMA)
def test_a_cards_memory_node_is_open_to_its_jobs_and_to_no_others(node, numa_status):
    Gpus(node, CARD_A, CARD_B)
    plain = node.hold("run")
    if node.layout == "v1":  # as if the root had been made before the driver added the node
        node.cgroup().joinpath("cpuset.mems").write_text("0")
    sharing = node.hold("run --gpu-mem 1G")
    assert (mems_of(plain.task), mems_of(sharing.task)) == ("0", "0-1")
    other_card = node.hold("run --gpus 1 --cores 1 --mem 64M")  # this moves the shared jobs
    assert [mems_of(job.task) for job in (plain, sharing, other_card)] == ["0", "0-1", "0"]
    for job in plain, sharing, other_card:
        job.release()

    done = node.run("--gpus 1 --cores 1 --mem 64M", "grep", "Mems_allowed_list",
                    "/proc/self/status")
    assert (done.out.split()[1], list(done.report["grant"]["memory_by_node"])) == ("0-1", ["0"])
    assert "memory" in node.refuses("run --cores 1 --mem 1200M -- true")
    assert machine_findings(node) == ["ok: NUMA node 1 is the memory of the GPU at 0000:b1:00.0"]


def test_gpu_memory_is_found_when_the_driver_will_not_say_whose_it_is(node, numa_status):
    Gpus(node, CARD_A)
    numa_status.unlink()
    numa_status.mkdir()  # reading it fails, as it does in MIG mode
    assert node.run("--cores 1 --gpus 1", "true").report["grant"]["mems"] == "0-1"
    assert node.run("", "true").report["grant"]["mems"] == "0"

    narrow = node.cgroup().with_name("narrow")
    narrow.mkdir()
    try:
        (narrow / "cpuset.mems").write_text("0")
        node.configure(cgroup_root="/narrow")
        [finding] = machine_findings(node)
        assert finding.startswith("failure: NUMA node 1") and "root lacks it" in finding
    finally:
        node.configure(cgroup_root=node.root)
        narrow.rmdir()


class Drm:
    """The files of amdgpu, i915 and xe."""

    def __init__(self, node):
        self.dir = node.dir / "sys"
        self.generation = 0

    def render_node(self, device, minor):
        write(device / f"drm/renderD{minor}/dev", f"226:{minor}")
        write(device / f"drm/card{minor - 128}/dev", f"226:{minor - 128}")
        link(self.dir / f"class/drm/renderD{minor}/device", device)

    def card(self, driver, bus, minor, further=(), **files):
        """`further` are the minors of the nodes for its partitions."""
        device = self.dir / f"devices/pci0000:00/0000:{bus:02x}:00.0"
        self.render_node(device, minor)
        (self.dir / "drivers" / driver).mkdir(parents=True, exist_ok=True)
        link(device / "driver", self.dir / "drivers" / driver)
        link(self.dir / "pci" / device.name, device)
        for name, text in files.items():
            write(device / name, text)
        for other in further:
            self.render_node(self.dir / f"devices/platform/amdgpu_xcp_{other}", other)
        return device

    def partition(self, *nodes):
        """Sets what KFD lists after the processor: a (bus, partition, minor, GiB) for each."""
        topology = self.dir / "class/kfd/kfd/topology"
        shutil.rmtree(topology, ignore_errors=True)
        for number, (bus, part, minor, size) in enumerate([(0, 0, 0, 64), *nodes]):
            write(topology / f"nodes/{number}/properties",
                  f"location_id {bus << 8 | part}\ndomain 0\ndrm_render_minor {minor}")
            write(topology / f"nodes/{number}/mem_banks/0/properties",
                  f"size_in_bytes {size * GIB}")
        self.generation += 1
        write(topology / "generation_id", self.generation)


@pytest.fixture
def drm(node):
    files = Drm(node)
    node.configure(sample_interval="200ms")
    with (mounted(node, files.dir / "class", "/sys/class"),
          mounted(node, files.dir / "pci", "/sys/bus/pci/devices")):
        yield files


def told_and_open(node, request, variable, minors):
    """A job's devices, its variable, and the DRM files among `minors` that it can open."""
    files = [device_file(node, 226, minor) for minor in minors]
    done = node.run(request, "sh", "-c", f'echo "${variable}"; "$@"', "sh", *Gpus.opener(*files))
    told, *answers = done.out.split()
    return (done.report["grant"]["devices"], told,
            [minor for minor, answer in zip(minors, answers) if answer == "open"])


def test_amd_partitions_are_granted_and_fenced_one_by_one(node, drm):
    def job(request):
        return told_and_open(node, request, "ROCR_VISIBLE_DEVICES", [1, *range(128, 136)])

    drm.card("amdgpu", 0x1b, 128, [129, 130, 131], unique_id="aa", mem_info_vram_total=64 * GIB,
             gpu_busy_percent=90)
    drm.card("amdgpu", 0x3d, 132, [133, 134, 135], unique_id="bb", mem_info_vram_total=64 * GIB)
    drm.partition((0x1b, 0, 128, 64), (0x3d, 0, 132, 64))
    assert job("") == ([], "2", [])
    assert job("--gpus 1") == (["GPU-aa"], "GPU-aa", [1, 128, 129, 130, 131])

    drm.partition((0x1b, 0, 128, 32), (0x1b, 1, 129, 32), (0x3d, 0, 132, 64))
    assert job("") == ([], "3", [])
    first = node.hold("run --job 1 --gpus 1")
    assert job("--gpus 1") == (["GPU-aa-p1"], "0", [1, 129])
    assert job("--gpus 2") == (["GPU-aa-p1", "GPU-bb"], "0,GPU-bb", [1, 129, 132, 133, 134, 135])
    assert job("--gpu-mem 33G")[0] == ["GPU-bb"]
    wait_until(lambda: node.ps()["1.1"]["devices"][0]["peak_memory_bytes"] == 0)
    first.release()
    [device] = node.reports()[-1]["devices"]
    assert (device["id"], device["mean_utilization_percent"]) == ("GPU-aa-p0", 0)


def test_two_cards_with_one_serial_number_are_two(node, drm):
    drm.card("amdgpu", 3, 128, unique_id="aa")
    drm.card("amdgpu", 4, 129, unique_id="aa")
    assert told_and_open(node, "--gpus 2", "ROCR_VISIBLE_DEVICES", [128, 129]) == (
        ["PCI-0000:03:00.0", "PCI-0000:04:00.0"], "0,1", [128, 129])


def test_a_card_that_a_scheduler_gave_to_two_jobs_is_billed_to_neither(node, drm):
    def utilization():
        page = node.pinfold("metrics").out
        return re.findall(r'^pinfold_job_device_utilization_ratio{jobid="1".*} (.*)', page, re.M)

    card = drm.card("amdgpu", 3, 128, unique_id="aa", gpu_busy_percent=90)
    write(card / "hwmon/hwmon0/power1_average", 200_000_000)
    first = node.hold("run --job 1 --gpus 1")
    wait_until(lambda: utilization() == ["0.9"])
    Daemon(node).start(2, device_ids=["GPU-aa"])
    wait_until(lambda: utilization() == ["0"])
    wait_until(lambda: node.ps()["2.1"]["devices"][0]["peak_memory_bytes"] == 0)
    [device] = node.finish("2.1")["devices"]
    assert (device["busy_seconds"], device["energy_joules"]) == (0, None)
    wait_until(lambda: utilization() == ["0.9"])
    first.release()
    assert node.reports()[-1]["devices"][0]["energy_joules"] > 0


def test_an_idle_job_is_not_billed_for_short_processes_of_another_on_its_nvidia_card(node):
    def utilization():
        page = node.pinfold("metrics").out
        return re.findall(r'^pinfold_job_device_utilization_ratio{jobid="1".*} (.*)', page, re.M)

    Gpus(node, CARD_A, "busy 90")
    first = node.hold("run --job 1 --gpus 1")
    wait_until(lambda: utilization() == ["0.9"])
    Daemon(node).start(2, device_ids=["GPU-a"])
    wait_until(lambda: utilization() == ["0"])
    node.finish("2.1")
    first.release()


def test_a_job_sees_every_stack_of_its_intel_cards(node, drm):
    def job(request):
        return told_and_open(node, request, "ZE_AFFINITY_MASK", [128, 129])[1:]

    older, newer = drm.card("i915", 3, 128), drm.card("xe", 4, 129)
    for stack in 0, 1:
        (older / f"drm/card0/gt/gt{stack}").mkdir(parents=True)
        (newer / f"tile{stack}").mkdir()
    assert job("") == ("4", [])
    assert job("--gpus 2") == ("0,1,2,3", [128, 129])
    node.start("1.1", "--gpus 1")
    assert job("--gpus 1") == ("0,1", [129])
    node.finish("1.1")


def test_imex_channels_are_fenced_if_the_site_lists_them_and_else_doctor_warns(node):
    directory = Path("/dev/nvidia-caps-imex-channels")
    directory.mkdir()
    channels = [directory / f"channel{minor}" for minor in range(3)]
    try:
        for minor, mode in enumerate([0o666, 0o666, 0o600]):
            os.mknod(channels[minor], stat.S_IFCHR, os.makedev(234, minor))
            channels[minor].chmod(mode)
        [finding] = machine_findings(node)
        assert finding.startswith("warning") and finding.endswith(": channel0 channel1")
        node.configure(devices={"imex": channels[:2]})
        assert machine_findings(node) == []
        opened = node.run("--devices imex=1", *Gpus.opener(*channels[:2]))
        assert opened.out.split() == ["open", "EPERM"]
    finally:
        shutil.rmtree(directory)
