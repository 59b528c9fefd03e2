"""How contenders are timed."""

import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path

# test/bench/run names a directory on a disk for the measures that it runs without a guest.
NATIVE_WORK = "PINFOLD_BENCH_WORK"
EMULATED = NATIVE_WORK not in os.environ
WORK = Path(os.environ.get(NATIVE_WORK, "/run/bench"))
WARM_UP_ROUNDS = 3


def command(*words, status=0):
    """A contender that is a program, timed from its start to its exit with `status`."""
    argv = [shutil.which(words[0]), *map(str, words[1:])]
    environment = dict(os.environb)

    def contender():
        # In memory, so that no contender pays for a file on the disk.
        with open(os.memfd_create("errors")) as errors:
            actions = [(os.POSIX_SPAWN_DUP2, errors.fileno(), 2)]
            began = time.perf_counter()
            child = os.posix_spawn(argv[0], argv, environment, file_actions=actions)
            _, ended = os.waitpid(child, 0)
            took = time.perf_counter() - began
            if os.waitstatus_to_exitcode(ended) != status:
                errors.seek(0)
                raise SystemExit(f"{' '.join(argv)} failed: {errors.read()}")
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
