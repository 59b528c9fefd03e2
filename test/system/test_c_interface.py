"""libpinfold.so: as an execution daemon builds against it, calls it and lives with it."""

import ctypes
import errno
import json
import os
import re
import signal
import subprocess
from ctypes import byref, c_char, c_char_p, c_int64, c_size_t, c_uint64, c_void_p

import pytest

from harness import BUILD, MIB, SOURCE, alive, boots, cgroup_of, cpus_of, id_set, kernel, wait_until
from harness.faults import fault, halts
from harness.sanitizers import SANITIZED, load_library

pytestmark = boots("host")

LIBRARY = BUILD / ".libs/libpinfold.so"
UNKNOWN = -1
SYS_PIDFD_GETFD = 438


def struct(*groups):
    """A struct that begins with its size. Each group is a type and the names that have it."""
    class Struct(ctypes.Structure):
        _fields_ = [("size", c_size_t), *((n, t) for t, names in groups for n in names.split())]

        def __init__(self, **members):
            super().__init__(size=ctypes.sizeof(self))
            for name, value in members.items():
                if isinstance(value, list):
                    value = (c_char_p * (len(value) + 1))(*(entry.encode() for entry in value))
                setattr(self, name, value.encode() if isinstance(value, str) else value)
    return Struct


# The layouts of the first release. They stay as they are here when the header's grow.
REQUEST = [(c_uint64, "flags"), (c_char_p, "user"), (c_int64, "owner_pid"),
           (c_char_p, "owner_path"),
           (c_uint64, "time_limit_milliseconds cores threads whole_nodes memory_bytes swap_bytes "
                      "pids gpus gpu_memory_bytes"),
           (c_char_p, "job_class pool policy strategy cpus mems memory_by_node"),
           (ctypes.POINTER(c_char_p), "device_ids devices huge_pages labels")]
USAGE = [(c_int64, "wall user system peak_memory peak_held peak_swap oom_kills read written "
                   "peak_processes reason exit_code exit_signal rogue_count stuck_count")]
Request, Usage = struct(*REQUEST), struct(*USAGE)
Job = struct((c_uint64, "job task"), (c_char * 32, "run_id"))
Error = struct((c_char * 1024, "cause"), (c_char * 512, "remedy"))
FUTURE = (c_int64 * 100, "future")


class Daemon:
    def __init__(self, node, library=LIBRARY):
        self.library = load_library(library)
        self.error = Error()
        self.host = c_void_p()
        assert self.library.pinfold_open(bytes(node.config), byref(self.host), None) == 0

    def call(self, name, *arguments, code=0):
        """Checks the code that pinfold_NAME returns, and gives its cause."""
        arguments = [a if isinstance(a, int | None) else byref(a) for a in arguments]
        got = getattr(self.library, f"pinfold_{name}")(self.host, *arguments, byref(self.error))
        assert got == code, self.error.cause
        return self.error.cause.decode()

    def start(self, number, **members):
        job = Job(job=number, task=1)
        self.call("start", Request(**members), job)
        return job

    def ask(self, name, job, code=0):
        """The usage and the decoded JSON of pinfold_sample or pinfold_finish."""
        usage, text = Usage(), c_char_p()
        self.call(name, job, usage, text, code=code)
        decoded = text.value and json.loads(text.value)
        self.library.pinfold_free(text)
        return usage, decoded


@pytest.fixture
def daemon(node):
    daemon = Daemon(node)
    yield daemon
    daemon.library.pinfold_close(daemon.host)


def test_the_header_s_functions_are_exported_with_a_version_and_nothing_else_is(node):
    header = (SOURCE / "include/pinfold/pinfold.h").read_text()
    declared = set(re.findall(r"^\w.* (pinfold_\w+)\(", header, re.MULTILINE))
    symbols = node.call("nm", "-D", "--defined-only", "-j", LIBRARY).out.split()
    assert {s for s in symbols if not s.startswith("PINFOLD_")} == {
        f"{name}@@PINFOLD_1" for name in declared}
    dynamic = node.call("readelf", "-d", LIBRARY).out
    assert "[libpinfold.so.1]" in dynamic
    assert not re.search("hwloc|boost|systemd|spdlog", dynamic)


def test_the_example_builds_as_strict_c99_through_pkg_config(node):
    flags = node.call("pkg-config", "--cflags", "--libs", BUILD / "execd_plugin/pinfold.pc",
                      f"--define-variable=includedir={SOURCE}/include",
                      f"--define-variable=libdir={LIBRARY.parent}").out.split()
    node.call("cc", "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-o", "execd",
              SOURCE / "docs/examples/execd.c", *flags,
              *["-fsanitize=address,undefined"] * SANITIZED)
    assert "libpinfold.so.1" in node.call("readelf", "-d", "execd").out


@pytest.mark.parametrize("members, complaint", [
    ({"size": 0}, "no pinfold_request has the size 0"),
    ({"size": 1 << 40}, "has the size"),
    ({"cores": 1 << 32}, "cores: 4294967296 is too large"),
    ({"memory_bytes": 512}, "memory_bytes: '512' is less than a page"),
    ({"memory_bytes": (1 << 64) - 1}, "memory_bytes: "),
    ({"cpus": ""}, "cpus: the list is empty"),
    ({"policy": "tight"}, "policy: 'tight' is not a policy"),
    ({"labels": ["a=b", "c=\n"]}, "labels: "),
    ({"devices": ["fpga=0"]}, "devices: '0' is not a count"),
    ({"user": "no such"}, "user: there is no user"),
    ({"owner_pid": (1 << 32) + 1}, "owner_pid: there is no process 4294967297"),
    ({"owner_path": "spool/42"}, "owner_path: "),
])
def test_a_bad_request_is_refused_by_member(daemon, members, complaint):
    assert complaint in daemon.call("start", Request(**members), Job(job=1), code=errno.EINVAL)
    assert daemon.error.remedy


def test_missing_and_impossible_arguments_are_errors(daemon):
    assert "is NULL" in daemon.call("start", None, Job(), code=errno.EINVAL)
    assert "is NULL" in daemon.call("suspend", None, code=errno.EINVAL)
    assert "not a job id" in daemon.call("resume", Job(job=1 << 53), code=errno.EINVAL)
    assert "no signal 0" in daemon.call("kill", Job(), 0, code=errno.EINVAL)
    assert "size 8" in daemon.call("finish", Job(), Usage(size=8), None, code=errno.EINVAL)
    assert daemon.library.pinfold_recover(None, None, None) == errno.EINVAL
    assert daemon.library.pinfold_leave(None, 0, None) == errno.EINVAL


def test_a_long_message_is_cut_between_characters(daemon):
    host = c_void_p(1)
    for shift in "", "x":
        path = f"/no/{shift}" + "é/" * 900
        code = daemon.library.pinfold_open(path.encode(), byref(host), byref(daemon.error))
        assert code == errno.ENOENT and not host
        assert daemon.error.cause.decode().startswith("cannot open /no/")


def test_a_later_release_s_structs_are_used_as_far_as_they_are_known(daemon):
    request = struct(*REQUEST, FUTURE)(policy="tight")
    assert "policy" in daemon.call("start", request, Job(), code=errno.EINVAL)
    request.future[99] = 1
    assert "does not know" in daemon.call("start", request, Job(), code=errno.E2BIG)
    assert "does not know" in daemon.call("start", Request(flags=1 << 63), Job(), code=errno.E2BIG)

    usage = struct(*USAGE, FUTURE)()
    usage.future[99] = 7
    daemon.call("finish", Job(job=1), usage, None)
    assert ctypes.sizeof(Usage) <= usage.size < ctypes.sizeof(usage)
    assert (usage.wall, usage.stuck_count, usage.future[99]) == (UNKNOWN, UNKNOWN, 7)


def test_running_out_of_memory_is_an_error_and_no_exception(node):
    assert int(node.call("embedder", "starved").out) > 5


@boots("v2", "v1")
def test_the_example_execd_contains_a_job_and_names_its_rogue(node, user):
    script = ("setsid sleep 999 & echo $! $(id -u) $PINFOLD_JOB $(cat /proc/self/oom_score_adj); "
              "grep Cpus_allowed_list /proc/self/status; exit 7")
    done = node.call("choom", "-n", "-1000", "--", "example-execd", 42, user, 1, 64,
                     "sh", "-c", script)
    facts, cpus, report = done.out.splitlines()
    rogue, *rest = facts.split()
    report = json.loads(report)
    assert report == node.report() and rest == ["4100", "42.1", "0"]
    assert cpus.split()[1] == report["grant"]["cpus"] and len(id_set(cpus.split()[1])) == 1
    assert (report["user"], report["exit"]["code"]) == (user, 7)
    assert [process["pid"] for process in report["rogues"]["processes"]] == [int(rogue)]
    assert not alive(int(rogue))


@boots("v2", "v1")
def test_the_example_s_shepherd_outlives_its_task_s_oom(node):
    done = node.call("choom", "-n", "-1000", "--", "example-execd", 1, "root", 0, 8,
                     "tail", "/dev/zero")
    assert "ran out of its memory" in done.err
    assert node.report()["exit"] == {"code": None, "signal": 9, "reason": "oom"}


@boots("v2", "v1", "cpuset")
def test_a_shepherd_moves_itself_in_and_back_out(node, daemon):
    job = daemon.start(5, cpus="0-1")
    shepherd = node.background("embedder", "shepherd", 5, "1", stdin=subprocess.PIPE, bufsize=0)
    shepherd.lines(1)
    threads = os.listdir(f"/proc/{shepherd.pid}/task")
    assert len(threads) == 2
    for thread in map(int, threads):
        assert cgroup_of(thread) == f"{node.root}/5.1/{shepherd.pid}" and cpus_of(thread) == {1}
    shepherd.stdin.write(b"\n")
    shepherd.lines(2)
    assert all(kernel.cgroups_of(thread) == kernel.cgroups_of("self") for thread in threads)
    assert kernel.subgroups(node.cgroup("5.1")) == []
    usage, report = daemon.ask("finish", job)
    assert (usage.exit_code, usage.exit_signal, usage.rogue_count) == (3, UNKNOWN, 0)
    if node.has_exact_peak:
        assert (usage.peak_memory == UNKNOWN) == (node.layout == "cpuset")
    shepherd.release()


@boots("v2")
def test_a_shepherd_whose_own_cgroup_is_gone_still_gets_out(node, daemon):
    job = daemon.start(5, cpus="0-1")
    unit = kernel.make_cgroup(node.cgroup().parent / "unit")
    shepherd = node.background("embedder", "shepherd", 5, "0-1", stdin=subprocess.PIPE,
                               preexec_fn=lambda: (unit / "cgroup.procs").write_text("0"))
    shepherd.lines(1)
    unit.rmdir()
    shepherd.release()
    assert daemon.ask("finish", job)[0].exit_code == 3


@boots("v2")
def test_a_daemon_samples_controls_and_finishes_a_job(node, daemon):
    job = daemon.start(7, cores=2, memory_bytes=64 * MIB, pids=9, labels=["account=physics"])
    assert "already" in daemon.call("start", Request(), Job(job=7, task=1), code=errno.EEXIST)
    daemon.call("start", Request(cores=3), Job(job=8), code=errno.EBUSY)
    process = node.background("sleep", "999")
    daemon.call("adopt", job, process.pid)
    daemon.call("suspend", job)
    usage, live = daemon.ask("sample", job)
    assert (live["state"], live["processes"], live["grant"]["pids"]) == ("suspended", 1, 9)
    assert usage.wall > 0 and usage.user >= 0 and (usage.oom_kills, usage.reason) == (0, UNKNOWN)
    daemon.call("resume", job)

    earlier_run = Job(job=7, task=1, run_id="0123456789ab")
    daemon.call("kill", earlier_run, signal.SIGKILL, code=errno.ESRCH)
    assert daemon.ask("finish", earlier_run)[1] is None
    daemon.call("kill", job, signal.SIGTERM)
    process.ends(-signal.SIGTERM)

    usage, report = daemon.ask("finish", job)
    assert report == node.report() and report["run_id"] == job.run_id.decode()
    assert report["labels"] == {"account": "physics"}
    assert report["grant"]["memory_bytes"] == 64 * MIB
    peak = report["memory"]["peak_bytes"]
    assert usage.peak_memory == (UNKNOWN if peak is None else peak)
    assert usage.wall / 1e6 == pytest.approx(report["wall_seconds"], abs=1e-5)
    assert daemon.ask("finish", job)[1] is None


@boots("v2")
def test_recovery_ends_the_jobs_whose_owner_is_gone(node, daemon):
    owner, spool = node.background("sleep", "999"), node.scratch / "active"
    spool.mkdir()
    daemon.start(1, owner_pid=owner.pid)
    daemon.start(2, owner_path=str(spool))
    owner.kill()
    owner.wait()
    lost = c_uint64()
    daemon.call("recover", lost)
    assert (lost.value, node.report()["job"], node.report()["exit"]["reason"]) == (1, 1, "lost")
    spool.rmdir()
    wait_until(lambda: len(node.reports()) == 2, "the monitor to miss the owner's path")


@boots("v2")
def test_threads_run_jobs_in_a_daemon_that_forks_cancels_and_ignores_sigchld(node):
    node.call("embedder", "threads")
    jobs = sorted((report["job"], report["task"]) for report in node.reports())
    assert jobs == [(1, 1), (1, 2), (2, 1), (2, 2), (3, 1), (3, 2), (9, 1)]


@boots("v2")
def test_a_child_that_shares_every_open_file_of_a_finish_holds_up_no_other(node):
    for job in "1.1", "2.1":
        node.start(job)
        node.pinfold(f"join --job {job} -- stray daemon lock")
    finish = node.spawn("finish --job 1.1", env=fault("stop", "rename", "*/incidents"))
    assert halts(finish)
    # What a fork in another thread would give the child.
    process = os.pidfd_open(finish.pid)
    copies = [ctypes.CDLL(None).syscall(SYS_PIDFD_GETFD, process, int(fd), 0)
              for fd in os.listdir(f"/proc/{finish.pid}/fd")]
    assert min(copies) > 0
    finish.send_signal(signal.SIGCONT)
    finish.ends()
    assert node.finish("2.1")["rogues"]["count"] == 1
    for fd in process, *copies:
        os.close(fd)
