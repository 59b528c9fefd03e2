"""What the sampling of busy jobs costs. Each docstring is its rows' title."""

import signal
import statistics
import subprocess
import time

from measures import cpu_seconds, end
from racing import command

BUSY_JOBS = 200
SETTLING_SECONDS = 3  # until the samples have reached their usual interval
WATCHED_SECONDS = 30
# Whole seconds, so that each turn meets as many beats of sampling.
TURN_SECONDS = 1


def busy_job(load, *options):
    """Runs a load of busy.c, and returns once it has started."""
    job = subprocess.Popen(["pinfold", "run", "--quiet", *options, "--", "busy", load],
                           stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert job.stdout.readline()
    job.stdout.close()
    return job


def busy_supervisor(_rounds):
    """A busy job's supervisor: CPU time, of one core"""
    shares = {}
    # One at a time, or each would warm the caches for the other.
    for name, load in {"a job that keeps forking": "forks", "one that wakes": "wakes"}.items():
        job = busy_job(load, "--mem", "256M")
        time.sleep(SETTLING_SECONDS)
        before = cpu_seconds(job.pid)
        time.sleep(WATCHED_SECONDS)
        shares[name] = f"{(cpu_seconds(job.pid) - before) / WATCHED_SECONDS:.3%}"
        end(job)
    return shares


def busy_crowd(rounds):
    """Launching beside 200 busy jobs"""
    launch = command(*"pinfold run --mem 256M -- /bin/true".split())
    jobs = [busy_job("wakes") for _ in range(BUSY_JOBS)]
    time.sleep(SETTLING_SECONDS)

    def turn(supervisors_get):
        """Only the supervisors get the signal, so the jobs themselves go on as they were."""
        for job in jobs:
            job.send_signal(supervisors_get)
        time.sleep(0.5)  # a supervisor that goes on first takes the sample that it has missed
        until = time.monotonic() + TURN_SECONDS
        while time.monotonic() < until:
            yield launch()

    without, sampled = [], []
    for _ in range(max(rounds // 4, 2)):
        without += turn(signal.SIGSTOP)
        sampled += turn(signal.SIGCONT)
    for job in jobs:
        end(job)
    # All jobs are sampled on one beat, which few launches meet, so the median hides its cost.
    control, mean = statistics.mean(without), statistics.mean(sampled)
    return {"without their samplers": without, "with them": sampled,
            "the mean without": f"{1000 * control:.2f} ms",
            "the mean with them": f"{1000 * mean:.2f} ms",
            "the ratio of the means": f"{mean / control:.2f}"}


ALL = [busy_supervisor, busy_crowd]
