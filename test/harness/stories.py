"""Made-up jobs with a history, for the tests of their pages and for the README's picture."""

import datetime
import math

from harness.reports import GIB, made_up, on_gpu, program, timeline

MIB = 1 << 20
START = datetime.datetime(2026, 1, 5, 9)


def recorded(cpus, held, interval=60.0, gpus=(), curves=None, job=42, **changes):
    """A report whose totals agree with its timeline. A GPU is a list of its utilization."""
    wall = len(cpus) * interval
    ended = START + datetime.timedelta(seconds=wall)
    peak = max(value or 0 for value in held)
    history = timeline(cpus, held, interval, **(curves or {}))
    cards = []
    for i, busy in enumerate(gpus):
        card = f"GPU-{i:04x}"
        cards += on_gpu(sum(busy) / len(busy), 30 * GIB, id=card, number=str(i),
                        capacity_bytes=40 * GIB)["devices"]
        history.setdefault("gpus", {})[card] = {
            "utilization_percent": busy, "memory_bytes": [30 * GIB] * len(busy)}
    return made_up(job, **{
        "wall_seconds": wall, "ended": ended.isoformat(timespec="milliseconds") + "Z",
        "cpu": {"user_seconds": sum(value or 0 for value in cpus) * interval, "system_seconds": 0},
        "memory__peak_held_bytes": peak, "memory__peak_bytes": peak,
        "memory__peak_by_node": {"0": peak}, "timeline": history, "devices": cards,
        "grant__devices": [card["id"] for card in cards]} | changes)


def three_phases(**changes):
    """80 minutes: 3 CPUs and 1 GiB until 09:40, 6 GiB in the minute from 09:45, and then sleep."""
    return recorded([3] * 40 + [1] * 10 + [0] * 30, [GIB] * 45 + [6 * GIB] + [GIB] * 34, **{
        "programs": [program("solver", 7200, GIB, count=3, peak_at_seconds=300),
                     program("sort", 600, 5 * GIB, peak_at_seconds=2730)]} | changes)


def on_hosts(reports):
    """Makes the reports the parts of one job, on node1, node2 and so on."""
    return [report | {"host": f"node{i}", "origin": {
        "scheduler": "slurm", "cluster": "x", "id": "42", "attempt": 1, "leads": i == 1,
        "host_count": len(reports)}} for i, report in enumerate(reports, 1)]


def assembly():
    """Six hours of a genome assembly: it reads, aligns, sorts with a spike, and then hangs."""
    def wave(i, size):
        return size * (math.sin(i * 1.7) + math.sin(i * 0.6)) / 2

    cpus = ([2.5 + wave(i, 1) for i in range(7)] + [15 + wave(i, 0.9) for i in range(36)]
            + [7 + wave(i, 2) for i in range(11)] + [0] * 18)
    held = ([2 + 2.2 * i for i in range(7)] + [18 + wave(i, 1.2) for i in range(38)]
            + [31, 52, 38] + [14] * 6 + [6] * 18)
    read = [210 + wave(i, 50) for i in range(7)] + [12] * 36 + [60] * 11 + [0] * 18
    written = [0] * 7 + [25 + wave(i, 9) for i in range(36)] + [140] * 11 + [0] * 18
    return recorded(
        cpus, [int(size * GIB) for size in held], 300.0, job=81734,
        curves={"read_bytes_per_second": [rate * MIB for rate in read],
                "write_bytes_per_second": [rate * MIB for rate in written]},
        labels={"name": "assembly"}, command="./assemble.sh reads.fq", grant__cpus="0-15",
        grant__memory_bytes=64 * GIB, grant__memory_by_node={"0": 64 * GIB},
        requested={"cpus": 16, "memory_bytes": 64 * GIB, "time_limit_seconds": 86400},
        programs=[program("aligner", 161000, 19 * GIB, peak_at_seconds=4500),
                  program("sort", 22000, 38 * GIB, count=8, peak_at_seconds=13920),
                  program("gzip", 5200, 3 * MIB, count=24, peak_at_seconds=600)])
