"""Granting, fencing and accounting for GPUs, with a stand-in for NVML and a real kernel."""

import json
import os
import stat
from pathlib import Path

import pytest

from harness import alive, boots, fault, kernel, long_on, wait_until
from harness.gpus import CARD_A, CARD_B, GIB, HOLD, NEW_PIDS, Gpus, helpers
from harness.strays import silenced

pytestmark = boots("v2", "v1")


def sampled(node, job, condition):
    """Waits until the live job's first device meets the condition, and returns its devices."""
    def devices():
        found = node.ps()[job]["devices"]
        return found if found and condition(found[0]) else None
    return wait_until(devices, f"a sample of job {job}")


def by_job(node):
    return {report["job"]: report for report in node.reports()}


@long_on("v1")
def test_two_jobs_on_one_card_each_get_their_own_figures(node):
    gpus = Gpus(node, CARD_A, CARD_B)
    plain = node.hold("run --job 1 --gpu-mem 4G", *HOLD)
    nested = node.hold("run --job 2 --gpu-mem 8G", *NEW_PIDS, *NEW_PIDS, *HOLD)
    gpus.play(CARD_A, "busy 99", f"compute {os.getpid()} {10 * GIB}",
              f"compute {plain.task} {GIB + 1}", f"graphics {plain.task} {GIB + 1}",
              f"compute {nested.task} {3 * GIB}",
              f"sample {plain.task} 20", f"sample {nested.task} 50", CARD_B)
    for job in "1.1", "2.1":
        sampled(node, job, lambda device: device["busy_seconds"])
        opened = node.pinfold(f"join --job {job} --",
                              *gpus.opener(gpus.file(195, 1), gpus.file(195, 0)))
        assert opened.out.split() == ["open", "EPERM"]
    plain.release()
    nested.release()

    for job, chain, memory, percent, share in ((1, [plain.task], GIB + 1, 20, 1 / 4),
                                               (2, [nested.task, 2, 1], 3 * GIB, 50, 1 / 2)):
        report = by_job(node)[job]
        assert report["grant"]["devices"] == ["GPU-a"]
        [device] = report["devices"]
        [process] = device["processes"]
        assert (device["id"], device["granted"], device["over_share"]) == ("GPU-a", True, False)
        assert (process["pid"], process["ns_pids"]) == (chain[0], chain)
        assert device["peak_memory_bytes"] == process["peak_memory_bytes"] == memory
        assert process["mean_memory_bytes"] == memory and process["command"].startswith("sh -c")
        assert process["mean_utilization_percent"] == percent
        assert 0 < device["mean_utilization_percent"] <= percent
        assert device["share_utilization_percent"] == pytest.approx(
            device["mean_utilization_percent"] / share, abs=0.01)
        assert device["energy_joules"] is None


@boots("v2", "v1", "hybrid")
def test_a_job_opens_its_own_devices_and_no_other_managed_one(node, user):
    gpus = Gpus(node, CARD_A, CARD_B)
    fpga = gpus.file(240, 7)
    node.configure(devices={"fpga": [fpga, "/dev/not-yet"]})
    files = [gpus.file(195, 1), gpus.file(195, 0), fpga,
             gpus.file(195, 255), gpus.file(195, 0, stat.S_IFBLK), "/dev/null"]
    show = ["sh", "-c", 'echo "[${CUDA_VISIBLE_DEVICES-unset}] [$PINFOLD_DEVICES]"; "$@"', "sh"]
    for request, expected in (
            ("", "[] [] EPERM EPERM EPERM"),
            (f"--gpus 1 --user {user}", "[GPU-a] [GPU-a] open EPERM EPERM"),
            ("--gpus 2", "[GPU-a,GPU-b] [GPU-a,GPU-b] open open EPERM"),
            ("--devices fpga=1", f"[] [{fpga}] EPERM EPERM open")):
        done = node.run(request, *show, *gpus.opener(*files), env={"CUDA_VISIBLE_DEVICES": "0,1"})
        assert done.out.split() == expected.split() + ["open"] * 3
        assert done.report["unenforced"] == []
    assert "GPU" in node.refuses("run --gpus 3 -- true")


@boots("v2")
def test_cuda_can_be_told_numbers(node):
    Gpus(node, CARD_A, CARD_B, cuda_visible_devices="numbers")
    show = "sh", "-c", 'echo "[$CUDA_VISIBLE_DEVICES] [$CUDA_DEVICE_ORDER] [$PINFOLD_DEVICES]"'
    assert node.run("--gpus 2", *show).out == "[0,1] [PCI_BUS_ID] [GPU-a,GPU-b]\n"
    first = node.hold("run --gpus 1")
    assert node.run("--gpus 1", *show).out == "[0] [PCI_BUS_ID] [GPU-b]\n"
    assert node.run("", *show).out == "[] [] []\n"
    first.release()


@boots("cpuset")
def test_without_a_fence_a_gpu_job_needs_best_effort(node):
    Gpus(node, CARD_A, CARD_B)
    assert "--best-effort" in node.refuses("run --gpus 1 -- true")
    assert node.run("--gpus 1 --best-effort", "true").report["unenforced"]
    assert node.run("", "true").report["unenforced"]
    node.configure(cuda_visible_devices="numbers")
    node.start("1.1", "--gpus 1 --best-effort")
    assert node.run("--gpus 1 --best-effort", "printenv", "CUDA_VISIBLE_DEVICES").out == "1\n"
    node.finish("1.1")


@boots("systemd", "systemd-hybrid")
def test_the_fence_outlives_a_reload_of_systemd(node):
    gpus = Gpus(node, CARD_A, CARD_B)
    node.start("1.1", "--gpus 1")
    for words in "daemon-reload", "daemon-reexec":
        node.call("systemctl", words)
    opened = node.pinfold("join --job 1.1 --", *gpus.opener(gpus.file(195, 1), gpus.file(195, 0)))
    assert opened.out.split() == ["open", "EPERM"]
    node.finish("1.1")


def test_a_later_worker_in_a_container_is_counted(node):
    gpus = Gpus(node, CARD_A)
    node.start("1.1", "--gpus 1")
    sampled(node, "1.1", lambda device: device["peak_memory_bytes"] == 0)
    worker = node.hold("join --job 1.1", *NEW_PIDS, *HOLD)
    container = "5e" * 32
    for root in node.roots("1.1"):
        group = root / "1.1" / f"docker-{container}.scope"
        group.mkdir()
        for name in "cpuset.cpus", "cpuset.mems":
            if node.layout == "v1" and (group / name).exists():
                (group / name).write_text((group.parent / name).read_text())
        (group / "cgroup.procs").write_text(str(worker.task))
    gpus.play(CARD_A, f"compute {worker.task} {GIB}")
    sampled(node, "1.1", lambda device: device["processes"] and device["energy_joules"])

    entry = {"pid": worker.task, "ns_pids": [worker.task, 1], "container_id": container}
    pid_map = json.loads(node.pinfold("pids 1.1 --json").out)
    assert entry in pid_map["processes"]
    worker.release()
    [process] = node.finish("1.1")["devices"][0]["processes"]
    assert entry.items() <= process.items()


def test_the_pid_map_is_kept_where_a_container_can_mount_it(node):
    node.configure(sample_interval="200ms")
    (node.scratch / "mount").mkdir()
    script = """mount --bind -o ro "${PINFOLD_PID_MAP%/*}" mount && read -r pid _ </proc/self/stat
                echo $pid; read -r _; cat mount/pids.json"""
    job = node.hold("run --job 5", *NEW_PIDS, "--mount", "sh", "-c", script)
    path = Path(node.pinfold("pids 5 --path").out.strip())
    entry = {"pid": job.task, "ns_pids": [job.task, 1], "container_id": None}
    wait_until(lambda: path.exists() and entry in json.loads(path.read_text())["processes"])
    rows = node.pinfold("pids 5").out.splitlines()
    assert [str(job.task), "1"] in [row.split()[:2] for row in rows]
    assert entry in json.loads(job.release().out.splitlines()[1])["processes"]
    assert not path.parent.exists()
    assert "5.1" in node.refuses("pids 5")


@boots("v2")
def test_a_job_of_very_many_processes_is_mapped_less_often_than_it_is_sampled(node):
    node.configure(sample_interval="200ms")
    job = node.hold("run --job 1", "sh", "-c", "litter 1000; echo $$; exec burn 999000",
                    env=fault("0", "open", "*/cgroup*"))
    path = Path(node.pinfold("pids 1 --path").out.strip())
    wait_until(lambda: path.exists() and len(json.loads(path.read_text())["processes"]) == 1001)
    begin = len(job.err)
    once_a_sample = f"/proc/{job.task}/cgroup"
    wait_until(lambda: job.err[begin:].count(once_a_sample) >= 9, "samples")
    opened = job.err[begin:]
    samples, listings = opened.count(once_a_sample), opened.count("/1.1/cgroup.procs")
    assert 1 <= listings <= samples // 2 + 1
    job.terminate()
    job.ends(143)


@pytest.mark.parametrize("action", ["flag", "kill"])
@long_on("v1")
def test_a_job_over_its_share(node, action):
    gpus = Gpus(node, CARD_A, over_share=action)
    within = node.hold("run --job 1 --gpu-mem 1G")
    over = node.hold("run --job 2 --gpu-mem 1G")
    gpus.play(CARD_A, f"compute {within.task} {GIB}", f"compute {over.task} {GIB + 1}")
    sampled(node, "1.1", lambda device: device["processes"])
    if action == "kill":
        assert "share" in over.ends(137).err
    else:
        sampled(node, "2.1", lambda device: device["processes"])
        over.release()
    within.release()
    assert [by_job(node)[job]["devices"][0]["over_share"] for job in (1, 2)] == [False, True]


@boots("v2")
@pytest.mark.parametrize("entry", ["cmdline", "stat"])
def test_a_process_that_makes_its_readers_wait_hides_no_use_and_is_killed(node, entry):
    gpus = Gpus(node, CARD_A)
    job = node.hold("run --job 1 --gpu-mem 1G", "sh", "-c", "sleep 999 & echo $!; exec cat")
    wait_until(lambda: kernel.proc_file(job.task, "comm") == "sleep\n")
    with silenced(node, job.task, entry):
        gpus.play(CARD_A, f"compute {job.task} {2 * GIB}")
        sampled(node, "1.1", lambda device: device["over_share"])
        assert "sleep" in node.pinfold("pids 1").out
        job.release()
    [rogue] = node.report()["rogues"]["processes"]
    assert rogue["command"] == {"cmdline": "[sleep]", "stat": "sleep 999"}[entry]


def test_the_use_of_a_card_that_was_not_granted_is_flagged(node):
    gpus = Gpus(node, CARD_A, CARD_B)
    jobs = node.hold("run --job 1"), node.hold("run --job 2 --gpus 1")
    gpus.play(CARD_A, CARD_B, *(f"compute {job.task} {GIB}" for job in jobs))
    wait_until(lambda: [len(job["devices"]) for job in node.ps().values()] == [1, 2])
    for number, job in enumerate(jobs, 1):
        job.release()
        device = by_job(node)[number]["devices"][-1]
        assert (device["id"], device["granted"]) == ("GPU-b", False)
        assert device["peak_memory_bytes"] == GIB


def test_mig_instances_are_fenced_and_have_memory_but_no_utilization(node):
    layout = [CARD_A, f"instance MIG-x 1 0 {5 * GIB}"], [f"instance MIG-y 2 0 {5 * GIB}", CARD_B]
    gpus = Gpus(node, *layout[0], *layout[1])
    (node.scratch / "devices").write_text("Character devices:\n237 nvidia-caps\n")
    minors = node.scratch / "driver/nvidia-caps/mig-minors"
    minors.parent.mkdir(parents=True)
    minors.write_text("gpu1/gi1/access 12\ngpu1/gi1/ci0/access 13\n"
                      "gpu1/gi2/access 21\ngpu1/gi2/ci0/access 22\n")
    with_driver = ["unshare", "-m", "sh", "-c", "mount --bind devices /proc/devices && "
                   'mount --bind driver /proc/driver && exec "$@"', "sh"]
    job = node.hold("run --job 1 --gpu-mem 2G", via=with_driver)
    gpus.play(*layout[0], f"compute {job.task} {GIB}", *layout[1])
    sampled(node, "1.1", lambda device: device["processes"])
    files = [gpus.file(*number) for number in ((195, 1), (237, 12), (237, 13), (237, 22), (195, 0))]
    opened = node.pinfold("join --job 1.1 --", *gpus.opener(*files))
    assert opened.out.split() == ["open"] * 3 + ["EPERM"] * 2
    job.release()
    [device] = node.reports()[0]["devices"]
    assert (device["id"], device["peak_memory_bytes"]) == ("MIG-x", GIB)
    assert device["mean_utilization_percent"] is device["busy_seconds"] is None


@long_on("v1")
def test_a_failing_card_gives_nulls_and_a_note_for_itself_alone(node):
    cards = [f"card GPU-{minor} {minor} {GIB}" for minor in range(4)]
    gpus = Gpus(node, *cards)
    node.run("", "true")
    gpus.play(cards[0], cards[1], "fault lost", cards[2], "fault hang", cards[3])
    node.configure(driver_timeout="2s")
    job = node.hold("run --job 1 --gpus 4")
    gpus.play(cards[0], "growing", f"compute {job.task} 5", cards[1], "fault lost",
              cards[2], "fault hang", cards[3], "without Processes_v2", "records 32",
              f"compute {os.getpid()} 6", f"compute {job.task} 7")
    wait_until(lambda: [bool(device[key]) for device, key in zip(
        node.ps()["1.1"]["devices"], ["processes", "health", "health", "processes"])] == [True] * 4)
    job.release()
    devices = node.reports()[-1]["devices"]
    assert [device["peak_memory_bytes"] for device in devices] == [5, None, None, 7]
    assert devices[1]["health"] and devices[2]["health"]


@long_on("v1")
def test_a_crashing_driver_harms_no_job_and_the_account_goes_on(node):
    gpus = Gpus(node, CARD_A)
    job = node.hold("run --job 1 --gpus 1")
    gpus.play(CARD_A, f"compute {job.task} {2 * GIB}")
    sampled(node, "1.1", lambda device: device["processes"])
    [helper] = helpers()
    gpus.play(CARD_A, "fault crash")
    wait_until(lambda: not alive(helper))
    sampled(node, "1.1", lambda device: device["health"])
    gpus.play(CARD_A, f"compute {job.task} {GIB}")
    sampled(node, "1.1", lambda device: device["processes"][0]["mean_memory_bytes"] < 2 * GIB)
    job.release()
    [device] = node.reports()[0]["devices"]
    assert (device["peak_memory_bytes"], device["process_count"]) == (2 * GIB, 1)


@long_on("v1")
def test_a_hung_driver_delays_no_teardown(node):
    gpus = Gpus(node, CARD_A, driver_timeout="1h")
    node.run("", "true")
    gpus.play("fault hang", CARD_A)
    job = node.hold("run --gpus 1")
    wait_until(helpers)
    job.release()
    assert node.reports()[-1]["devices"][0]["peak_memory_bytes"] is None


@long_on("v1")
def test_the_figures_outlive_the_supervisor(node):
    gpus = Gpus(node, CARD_A)
    job = node.hold("run --job 1 --gpus 1")
    gpus.play(CARD_A, f"compute {job.task} {GIB}")
    sampled(node, "1.1", lambda device: device["processes"])
    job.kill()
    job.wait()
    wait_until(lambda: not helpers())
    node.pinfold("gc")
    assert node.reports()[0]["devices"][0]["peak_memory_bytes"] == GIB


@boots("v2")
def test_a_card_that_is_lost_later_or_leaves_mig_mode_is_noticed(node):
    def granted(minutes):
        later = ["unshare", "--time", "--fork", f"--boottime={minutes * 60}"]
        return node.run("--gpus 1", "true", via=later).report["grant"]["devices"]

    gpus = Gpus(node, CARD_A, "mig", CARD_B)
    assert granted(0) == ["GPU-b"]
    gpus.play(CARD_A, CARD_B)
    assert granted(10) == ["GPU-a"]
    gpus.play(CARD_A, "fault lost", CARD_B)
    assert [granted(20), granted(30)] == [["GPU-a"], ["GPU-b"]]


@pytest.mark.parametrize("failure", ["hang", "crash", "lost"])
@long_on("v1")
def test_a_driver_that_fails_at_discovery_is_asked_once_and_opens_no_fence(node, failure):
    gpus = Gpus(node, f"fault {failure}", CARD_A, driver_timeout="1s")
    card = Path("/dev/nvidia1")
    os.mknod(card, stat.S_IFCHR | 0o666, os.makedev(195, 1))
    try:
        assert node.run("", *gpus.opener(card)).out == "EPERM\n"
        # A second question would now take an hour.
        gpus.play("fault hang", CARD_A)
        node.configure(driver_timeout="1h")
        assert node.run("", *gpus.opener(card)).out == "EPERM\n"
        if failure == "lost":
            gpus.play(CARD_A)
            wait_until(lambda: node.pinfold("run --gpus 1 -- true", status=None).returncode == 0)
    finally:
        card.unlink()


@boots("host")
@pytest.mark.parametrize("settings, complaint", [
    ({"over_share": "warn"}, '"flag" or "kill"'),
    ({"cuda_visible_devices": "0,1"}, '"uuids" or "numbers"'),
    ({"devices": {"fpga": ["fpga0"]}}, "absolute"),
    ({"devices": {"fpga": "/dev/fpga0"}}, "fpga"),
    ({"nvml_library": "lib/nvml.so"}, "absolute"),
])
def test_bad_settings_are_named(node, settings, complaint):
    node.configure(**settings)
    assert complaint in node.refuses("config")
