"""How contenders are timed."""

import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

WORK = Path("/run/bench")
WARM_UP_ROUNDS = 3


def command(*words):
    """A contender that is a program, timed from its start to its exit."""
    argv = [shutil.which(words[0]), *map(str, words[1:])]
    environment = dict(os.environb)

    def contender():
        began = time.perf_counter()
        _, status = os.waitpid(os.posix_spawn(argv[0], argv, environment, file_actions=[
            (os.POSIX_SPAWN_OPEN, 2, WORK / "errors", os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        ]), 0)
        took = time.perf_counter() - began
        if status:
            raise SystemExit(f"{' '.join(argv)} failed: {(WORK / 'errors').read_text()}")
        return took
    return contender


def benchmark(program, name):
    """A contender that is one case of a Google Benchmark program."""
    def contender():
        output = subprocess.check_output([program, f"--benchmark_filter=^{name}$",
                                          "--benchmark_min_time=0.1", "--benchmark_format=json"])
        [case] = json.loads(output)["benchmarks"]
        return case["real_time"] * {"ns": 1e-9, "us": 1e-6, "ms": 1e-3}[case["time_unit"]]
    return contender


def busy_seconds():
    """Of the whole machine, so that the kernel's deferred work counts."""
    ticks = [int(word) for word in Path("/proc/stat").read_text().split()[1:8]]
    return (sum(ticks) - ticks[3] - ticks[4]) / os.sysconf("SC_CLK_TCK")


def race(contenders, rounds, warm_up=WARM_UP_ROUNDS):
    """Each one's times. The order changes, as each leaves the kernel work that the next pays."""
    times = {name: [] for name in contenders}
    order = random.Random(1)
    for _ in range(warm_up + rounds):
        for name in order.sample(list(contenders), len(contenders)):
            times[name].append(contenders[name]())
    return {name: taken[warm_up:] for name, taken in times.items()}
