"""The kinds of job in the soak. Each returns the `exit.reason` that its report must have."""

import contextlib
import os
import random
import signal
import subprocess

from harness import BUILD, fault, kernel, payload, wait_until
from harness.disks import frozen
from harness.faults import halts
from harness.strays import is_locked

# Each request, its weight, and whether it has CPUs to itself.
REQUESTS = [("--cores 1", 3, True), ("--cores 1 --mem 32M --pids 64", 4, True),
            ("--threads 1 --time 1h", 1, True), ("", 3, False), ("--mem 32M", 1, False),
            ("--class reclaimed", 1, False)]
MOST_STEPS = 50  # about as many changes as a run makes, on the layout that needs the most
KILLED = -signal.SIGKILL
REFUSED = 125
PRIVATE = "--private tmp,shm,ipc"
# It fails in a directory that another job has used.
MARK = 'echo "ran $PINFOLD_JOB"; mkdir /tmp/mark /dev/shm/mark'


def our_processes():
    return [pid for pid in kernel.pids() if kernel.proc_file(pid, "comm").startswith("pinfold")]


@contextlib.contextmanager
def stopped(pid):
    """It may end at any moment, and Pinfold may continue it before we do."""
    def send(number):
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)

    send(signal.SIGSTOP)
    try:
        yield
    finally:
        send(signal.SIGCONT)


class Job:
    """One run. Besides the reasons, a kind may return "refused", or "any" for at most one report.

    The kinds that stall something check that other work still ends during the stall. They take
    turns, since each of them waits for what another may hold up.
    """

    def __init__(self, soak, number, task=1):
        self.soak = soak
        self.number = number
        self.id = f"{number}.{task}"
        self.random = random.Random(f"{soak.seed}/{self.id}")
        self.request, _, dedicated = self.random.choices(REQUESTS, [r[1] for r in REQUESTS])[0]
        self.claim = [payload("claim"), str(soak.node.scratch) if dedicated else "-"]
        self.lock = soak.node.scratch / f"lock{self.id}"
        self.config = soak.without_delivery

    def spawn(self, words, *command, env=None, stdin=subprocess.DEVNULL):
        argv = [BUILD / "pinfold", *words.split(), "--job", self.id]
        if words.startswith(("run", "join")):
            argv += ["--", *self.claim, *command]
        env = self.soak.node.env | {"PINFOLD_CONFIG": str(self.config)} | (env or {})
        return subprocess.Popen(argv, env=env, stdin=stdin, stdout=self.soak.log,
                                stderr=self.soak.log)

    def call(self, *words, **options):
        process = self.spawn(*words, **options)
        with open(os.pidfd_open(process.pid), "rb") as pidfd:
            kernel.wait_readable(pidfd, f"the end of {process.args}")
        return process.wait()

    def stray(self, hoppers=0):
        """A hopper that waited for the next sweep would take most of the emulator's time."""
        weights = {"daemon": 8, "stopped": 2, "threads": 1, "hopper": hoppers}
        return payload("stray"), self.random.choices([*weights], weights.values())[0], self.lock

    @contextlib.contextmanager
    def running(self, request):
        """The supervisor of a job that has begun or was refused. The job ends with the block."""
        with self.spawn(f"run --quiet {request}", *self.stray(), stdin=subprocess.PIPE) as process:
            wait_until(lambda: self.is_alive() or process.poll() is not None, f"job {self.id}")
            yield process

    def is_alive(self):
        return self.lock.exists() and is_locked(self.lock)

    def ended(self, status, expected, reason="exited"):
        if status == REFUSED:
            return "refused"
        assert status == expected, f"job {self.id} ended with {status}"
        assert not self.is_alive(), f"job {self.id} has survivors"
        return reason

    def run_a_bystander(self, kind):
        """A shared job, which always fits, runs to its end."""
        other = Job(self.soak, self.number, task=2)
        other.request, other.claim[1] = "", "-"
        self.soak.expected[other.id] = kind(other)
        assert self.soak.expected[other.id] == "exited", f"job {other.id} was refused"

    def plain(self):
        return self.ended(self.call(f"run --quiet {self.request}"), 0)

    def delivered(self):
        self.config = self.soak.node.config
        self.soak.to_deliver.add(self.id)
        return self.plain()

    def littering(self):
        return self.ended(self.call(f"run --quiet {self.request}", *self.stray(hoppers=1)), 0)

    def overrunning(self):
        self.claim[1] = "-"
        return self.ended(self.call("run --quiet --mem 4M", payload("hold"), "8"), 137, "oom")

    def private(self):
        self.claim = ["sh", "-c", MARK]
        return self.ended(self.call(f"run --quiet {self.request} {PRIVATE}"), 0)

    def visited(self):
        """An ssh session joins it, sees its private /tmp, and is killed at its end."""
        self.claim = ["sh", "-c", f'{MARK} && touch "$0" && exec cat', self.lock]
        words = f"run --quiet --user ada {PRIVATE}"
        with self.soak.adas_turn, self.spawn(words, stdin=subprocess.PIPE) as supervisor:
            wait_until(lambda: self.lock.exists() or supervisor.poll() is not None,
                       f"job {self.id}")
            if supervisor.returncode == REFUSED:
                return "refused"
            session = self.soak.sshd.hold("ada", f'test -d /tmp/mark -a "$PINFOLD_JOB" = {self.id} '
                                                 "&& echo $$ && exec cat")
        session.ends(255)
        assert not kernel.alive(session.task), f"the session of job {self.id} has survived"
        return self.ended(supervisor.returncode, 0)

    def in_three_steps(self):
        if self.call(f"start {self.request} --owner {os.getpid()}") == REFUSED:
            return "refused"
        assert self.call("join", *self.stray()) == 0
        status = self.call("finish --quiet", env=self.random.choice([{}, self.crash()]))
        if status in (KILLED, REFUSED):  # a frozen spool makes it fail too
            with self.soak.stalls_turn:
                status = self.call("finish --quiet")
        assert status == 0, f"job {self.id} cannot be finished"
        return self.ended(status, 0)

    def crash(self):
        return fault("kill", nth=self.random.randint(1, MOST_STEPS))

    def crashing(self):
        request = f"{self.request} {self.random.choice(['', '', '--private shm,ipc'])}"
        status = self.call(f"run --quiet {request}", *self.stray(), env=self.crash())
        return "any" if status == KILLED else self.ended(status, 0)

    def orphaned(self):
        with self.running(self.request) as supervisor:
            supervisor.kill()
        return "refused" if supervisor.returncode == REFUSED else "lost"

    def stopped_at_a_step(self):
        stop = fault("stop", nth=self.random.randint(1, MOST_STEPS))
        with self.soak.stalls_turn:
            supervisor = self.spawn(f"run --quiet {self.request}", env=stop)
            if halts(supervisor):
                self.run_a_bystander(Job.plain)
                supervisor.send_signal(signal.SIGCONT)
            return self.ended(supervisor.wait(kernel.PATIENCE), 0)

    def beside_a_stopped_process(self):
        self.request, self.claim[1] = "", "-"
        with self.soak.stalls_turn, stopped(self.random.choice(our_processes())):
            return self.plain()

    def killed_on_a_frozen_state_dir(self):
        self.claim[1] = "-"
        with self.soak.stalls_turn, self.running("") as supervisor:
            with frozen(self.soak.volumes["state_dir"]):
                killer = self.spawn("kill")
                wait_until(lambda: not self.is_alive(), f"the death of job {self.id}")
            assert killer.wait(kernel.PATIENCE) == 0
        return self.ended(supervisor.returncode, 137, "signaled")

    def on_a_frozen_spool(self):
        with self.soak.stalls_turn, frozen(self.soak.volumes["spool_dir"]):
            return self.plain()

    def on_a_frozen_delivery_directory(self):
        with self.soak.stalls_turn, frozen(self.soak.volumes["delivery"]):
            return self.delivered()

    def beside_a_frozen_tmp(self):
        with self.soak.stalls_turn, frozen(self.soak.volumes["private_tmp_dir"]):
            self.run_a_bystander(Job.littering)
        return self.private()

    # In a thousand jobs.
    KINDS = {plain: 630, delivered: 20, littering: 120, overrunning: 10, private: 20, visited: 4,
             in_three_steps: 40, crashing: 90, orphaned: 40, stopped_at_a_step: 8,
             beside_a_stopped_process: 8, killed_on_a_frozen_state_dir: 3, on_a_frozen_spool: 2,
             on_a_frozen_delivery_directory: 3, beside_a_frozen_tmp: 2}

    def choose_kind(self):
        """The first jobs take one kind each, so that a short soak has them all."""
        if self.number <= len(self.KINDS):
            return [*self.KINDS][self.number - 1]
        return self.random.choices([*self.KINDS], self.KINDS.values())[0]
