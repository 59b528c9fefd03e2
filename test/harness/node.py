"""A private Pinfold instance: its configuration, its commands and its leftovers."""

import contextlib
import fcntl
import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

from harness import kernel
from harness.paths import BUILD


class Process(subprocess.Popen):
    """A command whose output goes to files, since a stray could hold a pipe open for ever."""

    def __init__(self, argv, **options):
        self._files = [tempfile.TemporaryFile("a+b") for _ in range(2)]
        # That mode does not set the flag, and faults.c adds lines through a descriptor of its own.
        fcntl.fcntl(self._files[1], fcntl.F_SETFL, os.O_APPEND)
        streams = {"stdin": subprocess.DEVNULL, "stdout": self._files[0], "stderr": self._files[1]}
        super().__init__([a if isinstance(a, bytes) else str(a) for a in argv],
                         **(streams | options))

    def _text(self, index):
        return os.pread(self._files[index].fileno(), 1 << 24, 0).decode(errors="surrogateescape")

    @property
    def out(self):
        return self._text(0)

    @property
    def err(self):
        return self._text(1)

    def lines(self, count=1):
        """Waits for the first `count` lines of standard output."""
        kernel.wait_until(lambda: self.out.count("\n") >= count or self.poll() is not None,
                          f"output from {self.args}")
        lines = self.out.splitlines()
        assert len(lines) >= count, f"{self.args} ended with {self.returncode}: {self.err}"
        return lines[:count]

    def ends(self, status=0):
        """Waits for the end, and checks the exit status unless `status` is None."""
        if self.returncode is None:
            with open(os.pidfd_open(self.pid), "rb") as pidfd:
                kernel.wait_readable(pidfd, f"the end of {self.args}")
            self.wait()
        assert status in (None, self.returncode), (
            f"{self.args} ended with {self.returncode}, not {status}\n{self.out}{self.err}")
        return self

    def release(self, status=0):
        """Ends a payload that waits for the end of its input."""
        self.stdin.close()
        return self.ends(status)


class Node:
    """In the methods that run Pinfold, the first argument is split at spaces and the rest are not.

    Their keywords are `status` (the exit status to expect; None for any), `env` (more variables),
    `via` (a command to run Pinfold through) and those of subprocess.Popen.
    """

    def __init__(self, boot, directory, programs=BUILD):
        self.boot = boot
        self.programs = programs
        self.layout = boot.layout
        self.has_exact_peak = self.layout != "v2" or kernel.RELEASE >= (5, 19)  # else it is sampled
        self.dir = Path(directory)
        self.dir.chmod(0o755)
        self.scratch = self.dir / "scratch"  # every user can write here; commands start here
        self.scratch.mkdir()
        self.scratch.chmod(0o1777)
        self.state_dir = self.dir / "state"
        self.spool_dir = self.dir / "spool"
        self.config = self.dir / "pinfold.toml"
        self.env = os.environ | {"PINFOLD_CONFIG": str(self.config),
                                 "PATH": f"{programs}:{BUILD}/test/bin:{os.environ['PATH']}"}
        self.root = "/system.slice/pinfold.scope" if boot.systemd else "/pinfold"
        self._settings = {"state_dir": self.state_dir, "spool_dir": self.spool_dir}
        if not boot.systemd:  # outside a guest, it is beneath the harness's own cgroups
            self._settings["cgroup_root"] = self.root if boot.layout else self.dir.name
        self._children = []
        self._earlier = kernel.pids()
        self.configure()

    def configure(self, **settings):
        """Sets keys of the configuration. A dict is a table, and None removes the key."""
        self._settings = {k: v for k, v in (self._settings | settings).items() if v is not None}
        draft = self.config.with_suffix(".new")  # a running job must never read half a file
        draft.write_text("".join(f"{k} = {_toml(v)}\n" for k, v in self._settings.items()))
        draft.replace(self.config)

    def background(self, *argv, env=None, **options):
        """Starts any program. It is killed after the test, if it is still there."""
        child = Process(argv, env=self.env | (env or {}), **({"cwd": self.scratch} | options))
        self._children.append(child)
        return child

    def call(self, *argv, status=0, **options):
        """Runs any program to its end."""
        return self.background(*argv, **options).ends(status)

    def spawn(self, words, *more, via=(), **options):
        """Starts `pinfold WORDS MORE...`."""
        return self.background(*via, self.programs / "pinfold", *words.split(), *more, **options)

    def pinfold(self, words, *more, status=0, **options):
        """Runs `pinfold WORDS MORE...` to its end."""
        return self.spawn(words, *more, **options).ends(status)

    def run(self, request, *command, **options):
        """Runs `pinfold run REQUEST -- COMMAND...`. The result has the job's `report`."""
        before = len(self.reports())
        done = self.pinfold(f"run {request} --", *command, **options)
        reports = self.reports()[before:]
        assert len(reports) == 1, f"{len(reports)} reports for one run\n{done.err}"
        done.report = reports[0]
        return done

    def hold(self, words, *command, **options):
        """Starts `pinfold WORDS -- COMMAND...` and returns once the command has printed a pid.

        That pid is the result's `task`. The command, `hold` by default, runs until `release()`.
        """
        held = self.spawn(f"{words} --", *(command or ["hold"]), stdin=subprocess.PIPE, **options)
        held.task = int(held.lines()[0])
        return held

    def refuses(self, words, *more, **options):
        """Checks that Pinfold fails with its own status, and returns the message."""
        message = self.pinfold(words, *more, status=125, **options).err
        assert message.startswith("pinfold: "), message
        return message

    def start(self, job, request="", **options):
        """Starts a job and returns its run id."""
        return self.pinfold(f"start --job {job} {request}", **options).out.strip()

    def finish(self, job, **options):
        """Finishes a job and returns its report."""
        self.pinfold(f"finish --job {job}", **options)
        return [r for r in self.reports() if f"{r['job']}.{r['task']}" == job][-1]

    def ps(self):
        """The live jobs, by 'job.task'."""
        jobs = map(json.loads, self.pinfold("ps --json").out.splitlines())
        return {f"{job['job']}.{job['task']}": job for job in jobs}

    def reports(self):
        path = self.spool_dir / "reports.jsonl"
        return [json.loads(line) for line in path.open("rb")] if path.exists() else []

    def report(self):
        """The only report."""
        [report] = self.reports()
        return report

    def progress(self, job):
        """The last whole line of progress in the journal of 'job.task'."""
        lines = (self.state_dir / "jobs" / job).read_text().split("\n")[:-1]
        return json.loads(lines[-1].split(" ", 3)[3])

    def cgroup(self, path="", controller="cpuset"):
        """The directory of <root>/PATH in the hierarchy that has the controller."""
        mounts = kernel.hierarchies()
        return mounts.get(controller, mounts.get("")) / self.root[1:] / path

    def roots(self, job=""):
        """The root's directory in each hierarchy where it exists, and has that job."""
        roots = {mount / self.root[1:] for mount in kernel.hierarchies().values()}
        return sorted(root for root in roots if (root / job).is_dir())

    def leftovers(self, besides=frozenset()):
        """The bookings, cgroups and processes that exist now and did not before the test.

        The processes whose pids are in the set `besides` do not count.
        """
        found = [f"booking {path.name}" for path in self.state_dir.glob("jobs/[!.]*")]
        if self.layout:
            found += [f"private {path}" for path in self.private_areas()]
            found += [f"cgroup {path}" for path in self._job_cgroups()]
            found += [f"process {pid}: {command}"
                      for pid, command in kernel.processes_since(self._earlier | besides).items()]
        else:  # this machine's other processes are not ours to judge
            found += [f"process {pid}: {command}" for pid in kernel.pids() - self._earlier - besides
                      if f"{self.dir}/" in (command := kernel.proc_file(pid, "cmdline"))]
        return found

    def private_areas(self):
        tmp = Path(self._settings.get("private_tmp_dir", "/tmp"))
        return [*tmp.glob("pinfold-*-tmp"), *Path("/dev/shm").glob("pinfold-*-shm"),
                *self.state_dir.glob("ipc/*"), *self.state_dir.glob("removals/*")]

    def assert_clean(self):
        # A job's monitor ends a moment after the job.
        with contextlib.suppress(AssertionError):
            kernel.wait_until(lambda: not self.leftovers(), patience=20)
            # A second look could catch a system service as it exits, when v1 hides its cgroup.
            return
        assert not (left := self.leftovers()), "left behind:\n" + "\n".join(left)

    def close(self):
        """Fails if the test left anything, and clears it away so that the next starts afresh."""
        for child in self._children:
            child.kill()
        try:
            self.assert_clean()
        except AssertionError:
            self._clear_away()
            raise
        finally:
            for child in self._children:
                child.poll()
            if not self.layout:
                for group in kernel.own_cgroups():
                    kernel.remove_cgroups(group / self.dir.name)

    def _job_cgroups(self):
        return [Path(entry) for root in self.roots() for entry in os.scandir(root)
                if entry.is_dir() and entry.name not in ("supervisors", "released")]

    def _clear_away(self):
        for path in self.private_areas() if self.layout else []:
            subprocess.run(["sh", "-c", 'umount -q "$0"; rm -rf "$0"', path])
        for _ in range(50 if self.layout else 0):
            for pid in kernel.processes_since(self._earlier):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            for job in self._job_cgroups():
                for path, _, files in os.walk(job, topdown=False):
                    for name, value in ("freezer.state", "THAWED"), ("pids.max", "0"):
                        if name in files:
                            Path(path, name).write_text(value)
                    with contextlib.suppress(OSError):
                        os.rmdir(path)
            if not self._job_cgroups():
                return
            time.sleep(0.1)


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, default=str)
