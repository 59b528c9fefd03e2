"""Made-up reports, for the tests of what reads them."""

import itertools
import json

GIB = 1 << 30
_run_ids = itertools.count(0x6f1c0e520000)


def made_up(job=42, **changes):
    """An hour on 4 CPUs, 3 of them busy, with 6 of 8 GiB held. `a__b=1` sets member b of a."""
    stall = {"some_seconds": 0.0, "full_seconds": 0.0}
    report = {
        "schema": 1, "job": job, "task": 1, "run_id": f"{next(_run_ids):x}", "host": "node1",
        "user": "ada", "uid": 4100, "command": "./simulate --steps 1000", "labels": {},
        "started": "2026-01-05T09:00:00.000Z", "ended": "2026-01-05T10:00:00.000Z",
        "wall_seconds": 3600.0, "exit": {"code": 0, "signal": None, "reason": "exited"},
        "grant": {"cpus": "0-3", "mems": "0", "memory_bytes": 8 * GIB,
                  "memory_by_node": {"0": 8 * GIB}, "devices": [], "class": "dedicated"},
        "cpu": {"user_seconds": 10000.0, "system_seconds": 800.0},
        "memory": {"peak_bytes": 7 * GIB, "peak_held_bytes": 6 * GIB, "peak_swap_bytes": 0,
                   "peak_by_node": {"0": 6 * GIB}, "oom_kills": 0, "limit_exceeded": False},
        "io": {"read_bytes": 1048576, "write_bytes": 4096},
        "pressure": {"cpu": dict(stall), "memory": dict(stall), "io": dict(stall)},
        "peak_processes": 5,
        "rogues": {"count": 0, "processes": [], "stuck_count": 0, "stuck": []},
        "devices": [], "unenforced": [], "degraded": False}
    for path, value in changes.items():
        *parents, name = path.split("__")
        member = report
        for parent in parents:
            member = member[parent]
        member[name] = value
    return report


def on_gpu(percent, peak=2 * GIB, **more):
    """The changes to made_up() for a job with one card."""
    return {"grant__devices": ["GPU-5bfd"], "devices": [{
        "id": "GPU-5bfd", "granted": True, "share_bytes": None, "over_share": False,
        "peak_memory_bytes": peak, "mean_memory_bytes": peak, "mean_utilization_percent": percent,
        "busy_seconds": None, "share_utilization_percent": None, "energy_joules": None,
        "health": None, "process_count": 0, "processes": []} | more]}


def timeline(cpus, held, interval=60.0, **more):
    """The member of a report, with a point for each value of `cpus` and `held`."""
    zeros = [0] * len(cpus)
    return {"start_seconds": 0.0, "interval_seconds": interval, "cpus": cpus, "held_bytes": held,
            "read_bytes_per_second": zeros, "write_bytes_per_second": zeros,
            "cpu_stall_percent": zeros, "memory_stall_percent": zeros,
            "io_stall_percent": zeros} | more


def program(name, cpu_seconds, peak_held_bytes, count=1, peak_at_seconds=0.0):
    return {"name": name, "count": count, "cpu_seconds": cpu_seconds,
            "peak_held_bytes": peak_held_bytes, "peak_at_seconds": peak_at_seconds}


def slurm_task(index, array=4, seconds=3600.0, needed=6 * GIB, busy=3.0, option="mem", **changes):
    """A task of an array, with a job number of its own. It asked for 4 CPUs, 8 GiB and 3 hours."""
    requested = {"cpus": 4, "cpus_per_task": 4, "memory_bytes": 8 * GIB,
                 "time_limit_seconds": 3 * 3600, "memory_options": [
                     {"name": option, "bytes": 8 * GIB, "cpus": None if option == "mem" else 4}]}
    origin = {"scheduler": "slurm", "cluster": "hill", "id": f"{array}_{index}", "attempt": 1,
              "host_count": 1, "leads": True}
    return made_up(array + index, **{
        "origin": origin, "requested": requested, "labels": {"name": "align"},
        "wall_seconds": seconds, "memory__needed_bytes": needed, "memory__peak_held_bytes": needed,
        "cpu": {"user_seconds": busy * seconds, "system_seconds": 0.0}} | changes)


def delivered_in(paths):
    """The reports in these files, without a last line that is still being written."""
    return [json.loads(line) for path in paths for line in path.read_text().split("\n")[:-1]]


def jsonl(*reports):
    return b"".join(json.dumps(r, separators=(",", ":")).encode() + b"\n" for r in reports)


def assert_origin(report, **parts):
    """Checks that the origin has all its members, and these values."""
    origin = report["origin"]
    assert set(origin) - {"node", "leads", "hosts"} == {
        "scheduler", "cluster", "id", "attempt", "host_count"}
    assert {name: origin[name] for name in parts} == parts
