"""A real Grid Engine cell in the guest, and jobs on it.

The programs are Debian's, or those of the Open Cluster Scheduler that SGE_ROOT names.
"""

import contextlib
import os
import re
import shlex
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from harness import kernel
from harness.paths import BUILD, SOURCE

DEBIAN = Path("/var/lib/gridengine")
INSTALLATION = Path(os.environ.get("SGE_ROOT") or DEBIAN).resolve()
OCS = INSTALLATION != DEBIAN
ARCH = "lx-amd64"  # the guest's
QSUB = INSTALLATION / f"bin/{ARCH}/qsub"
if OCS and not QSUB.exists():
    raise RuntimeError(f"there is no {QSUB}; set SGE_ROOT to an installation of Open Cluster "
                       "Scheduler, or unset it to test Debian's Grid Engine")
# From 9.1 the qmaster chooses the cores, and -bamount and other options replace -binding.
OCS_91 = OCS and b"-bamount" in QSUB.read_bytes()
# The installation's own cells are left alone.
ROOT = Path("/opt/test-cell") if OCS else DEBIAN
# Debian's commands in /usr/bin are shell scripts around these, at several times the cost.
PROGRAMS = ROOT / f"bin/{ARCH}" if OCS else Path("/usr/lib/gridengine")
SPOOL = Path("/var/spool/gridengine")
CLASSIC_SPOOL = f"{ROOT}/default/common;{SPOOL}/qmaster"
ACTIVE_JOBS = SPOOL / "execd/node1/active_jobs"
ACCOUNTING = ROOT / "default/common" / ("accounting.jsonl" if OCS else "accounting")
PREFIX = Path("/usr/local")
ENV = {"SGE_ROOT": str(ROOT), "SGE_CELL": "default",
       "PATH": f"{PROGRAMS}:{BUILD}/test/bin:{PREFIX}/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
V2, V1 = "gridengine", "gridengine-v1"
# Parts of job scripts.
WAIT = "echo $$; read -r _; exit 0"
CPUS = "sed -n 's/^Cpus_allowed_list:\t//p' /proc/self/status"
WIDEN = f"taskset -p f $$ >/dev/null; {CPUS}"
USER = {"user": 4100, "group": 4100, "extra_groups": []}

UNIT = """[Unit]
DefaultDependencies=no
[Service]
Type=forking
Environment={}
ExecStart={}
"""
PE = """pe_name smp\nslots 99\nuser_lists NONE\nxuser_lists NONE\nstart_proc_args NONE
stop_proc_args NONE\nallocation_rule $fill_up\ncontrol_slaves TRUE\njob_is_first_task FALSE
urgency_slots min\naccounting_summary FALSE\n""" + (
    "ign_sreq_on_mhost FALSE\nmaster_forks_slaves FALSE\ndaemon_forks_slaves FALSE\n" if OCS else
    "qsort_args NONE\n")
EXECD_PARAMS = "ENABLE_SYSTEMD=false" if OCS_91 else "none"


def wait_until(condition, what, pause=0):
    """`pause` is for a condition that asks the qmaster, which is costly."""
    return kernel.wait_until(lambda: condition() or time.sleep(pause), what, patience=300)


def call(words, *more, check=True, **options):
    done = subprocess.run([*words.split(), *map(str, more)], text=True, stdin=subprocess.DEVNULL,
                          capture_output=True, timeout=300, **({"env": ENV, "cwd": "/"} | options))
    assert not (check and done.returncode), f"{words} {more}: {done.stdout}{done.stderr}"
    return done.stdout


def edited(text, **settings):
    """Lines of `name value`, with other values."""
    for name, value in settings.items():
        text = re.sub(rf"(?m)^{name}\s.*", f"{name} {value}", text)
    return text


def load(option, text, name="settings"):
    """Hands qconf a file."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, name).write_text(text)
        call("qconf", option, Path(directory, name))


def bound_to(*cpus, instance="set"):
    """qsub's options for these of the guest's four cores."""
    if OCS_91:
        # The filter must have the host's nodes, sockets, caches, cores and threads.
        cores = ["(Y(C(T)))" if cpu in cpus else "(Y(c(t)))" for cpu in range(4)]
        picture = "(N(S(X{}{})))(N(S(X{}{})))".format(*cores)
        return f"-binstance {instance} -btype host -bamount {len(cpus)} -bfilter {picture}"
    return f"-binding {instance} explicit:" + ":".join(f"{cpu // 2},{cpu % 2}" for cpu in cpus)


def execd_params(setting):
    """A value of execd_params with one more setting than Pinfold needs."""
    return f"{EXECD_PARAMS},{setting}".removeprefix("none,")


def set_queue(**settings):
    load("-Mq", edited(call("qconf -sq all.q"), **settings))


def set_host(host, **settings):
    entry = call("qconf -se", host).replace("\\\n", "")
    load("-Me", edited(re.sub(r"(?m)^(load_values|processors)\s.*\n", "", entry), **settings))


def follow_manual(heading, block=None, **options):
    """Runs the commands under a heading of the manual as they are written, or one block of them."""
    manual = (SOURCE / "docs/gridengine.md").read_text()
    section = re.search(rf"# {heading}\n(.*?)\n##", manual, re.S)[1]
    blocks = re.findall(r"```sh\n(.*?)```", section, re.S)
    return call("sh -ec", "".join(blocks) if block is None else blocks[block], **options)


def install_programs():
    """Puts the programs that execd starts in the prefix, as new files, like `make install`."""
    call("install", BUILD / "pinfold-shepherd", BUILD / "pinfold-load-sensor", PREFIX / "bin")


def link_build():
    """Makes the build directory look installed."""
    (PREFIX / "share/pinfold").symlink_to(SOURCE / "conf")
    (PREFIX / "libexec").mkdir(exist_ok=True)
    (PREFIX / "libexec/pinfold").symlink_to(BUILD)
    for program in "pinfold", "pinfold-setup-cgroups":
        (PREFIX / "bin" / program).symlink_to(BUILD / program)
    install_programs()


def config_link(host):
    """Each execd's PINFOLD_CONFIG, which leads to the current test's settings."""
    return Path(f"/run/pinfold-{host}.toml")


class Cell:
    """The qmaster and an execd on node1, with Pinfold installed as the manual says."""

    def __init__(self, boot, install=link_build):
        assert boot.layout, "the cell takes over the machine, which must be a guest"
        self.boot = boot
        self._connect()
        self._lay_out()
        self._start_qmaster()
        install()
        follow_manual("Install")
        if OCS_91:
            follow_manual("Open Cluster Scheduler 9.1 and systemd")
        self.start_execd("node1")

    def _connect(self):
        Path("/etc/hosts").write_text("127.0.0.1 localhost\n10.0.0.1 node1\n10.0.0.2 node2\n")
        call("sh -ec", "modprobe veth; busybox ip link add type veth; "
             "busybox ip addr add 10.0.0.1/24 dev veth0; busybox ip link set veth0 up",
             env=os.environ)

    def _lay_out(self):
        call("mount -t tmpfs -o mode=755 spool", SPOOL)
        for name in "spooldb", "execd", "qmaster", "qmaster/job_scripts":
            (SPOOL / name).mkdir()
            shutil.chown(SPOOL / name, "sgeadmin", "sgeadmin")
        if OCS:
            self._make_root()
        ACCOUNTING.unlink(missing_ok=True)
        (ROOT / "default/common/act_qmaster").write_text("node1\n")

    def _make_root(self):
        for directory in INSTALLATION, *INSTALLATION.parents:
            directory.chmod(directory.stat().st_mode | 0o005)
        common = ROOT / "default/common"
        common.mkdir(parents=True)
        (common / "act_qmaster").touch()
        call("chown -R sgeadmin:", common)
        for name in "bin", "lib", "util", "utilbin":
            (ROOT / name).symlink_to(INSTALLATION / name)
        (common / "bootstrap").write_text(edited(
            (DEBIAN / "default/common/bootstrap").read_text() + "reader_threads 2\n",
            spooling_method="classic", spooling_lib="libspoolc", spooling_params=CLASSIC_SPOOL,
            binary_path=ROOT / "bin"))
        (common / "slice_name").write_text("ocs\n")  # without it, 9.1 never uses systemd

    def _start_qmaster(self):
        settings = edited(
            Path("/usr/share/gridengine/default-configuration").read_text(),
            load_report_time="00:00:05", loglevel="log_info", mailer="/bin/true",
            administrator_mail="none", login_shells="none",
            reporting_params="accounting=true reporting=false accounting_flush_time=00:00:00")
        if OCS_91:
            settings = re.sub(r"(?m)^reprioritize.*", "binding_params enabled=true,implicit=false",
                              settings)
        (SPOOL / "global").write_text(settings)
        tools = ROOT / f"utilbin/{ARCH}" if OCS else PROGRAMS
        defaults = tools / ("spooldefaults" if OCS else "spooldefaults.bin")
        method = (f"classic libspoolc {CLASSIC_SPOOL}" if OCS else
                  f"berkeleydb libspoolb {SPOOL}/spooldb")
        libraries = ROOT / f"lib/{ARCH}" if OCS else PROGRAMS
        for command in (f"{tools}/spoolinit {method} init",
                        f"{defaults} configuration {SPOOL}/global",
                        f"{defaults} complexes {ROOT}/util/resources/centry",
                        f"{defaults} usersets {ROOT}/util/resources/usersets",
                        f"{defaults} managers sgeadmin"):
            call(command, user="sgeadmin", group="sgeadmin",
                 env=ENV | {"LD_LIBRARY_PATH": str(libraries)})
        subprocess.run("sge_qmaster", env=ENV, check=True)

        def answer():
            assert call("pidof sge_qmaster", check=False), (SPOOL / "qmaster/messages").read_text()
            return call("qconf -ssconf", check=False)
        scheduler = wait_until(answer, "the qmaster", pause=1)
        load("-Msconf", edited(scheduler, schedule_interval="0:0:10", flush_submit_sec=1,
                               flush_finish_sec=1, job_load_adjustments="NONE"))
        load("-Mc", call("qconf -sc") +
             "gpu g INT <= YES JOB 0 0\nmem mem MEMORY <= YES YES 48M 0\n")
        load("-Ap", PE)
        load("-Aq", edited(call("qconf -sq"), qname="all.q", hostlist="node1", slots=16,
                           pe_list="smp", load_thresholds="NONE", shell="/bin/sh", rerun="TRUE",
                           shell_start_mode="unix_behavior"))
        call("qconf -as node1")
        call("qconf -mattr exechost complex_values gpu=2,mem=8G node1")
        if OCS_91:  # it would give the host one for each CPU
            call("qconf -mattr exechost complex_values slots=16 node1")

    def start_execd(self, host, via=()):
        env = ENV | {"PINFOLD_CONFIG": str(config_link(host))}
        (log := SPOOL / f"execd/{host}/messages").unlink(missing_ok=True)
        if self.boot.systemd:
            variables = " ".join(f"{name}={value}" for name, value in env.items())
            unit = "execd" if host == "node1" else f"execd-{host}"
            command = " ".join([*via, f"{PROGRAMS}/sge_execd"])
            Path(f"/run/systemd/system/{unit}.service").write_text(UNIT.format(variables, command))
            call("systemctl start", unit)
        else:
            subprocess.run([*via, "sge_execd"], env=env, cwd="/", check=True)
        # It logs nothing of the settings that it starts with, so await_setting() would miss those.
        wait_until(log.exists, f"execd on {host} to register")

    def add_host(self):
        """Starts node2: another execd, in network and host name namespaces of its own."""
        call("sh -ec", """
            [ ! -e /run/node2.net ] || exit 0
            touch /run/node2.net /run/node2.uts
            unshare --net=/run/node2.net --uts=/run/node2.uts hostname node2
            nsenter --net=/run/node2.net sh -c 'busybox ip link set lo up
                nsenter -t 1 -n busybox ip link set veth1 netns $$
                busybox ip addr add 10.0.0.2/24 dev veth1; busybox ip link set veth1 up'
            qconf -ah node2""")
        self.start_execd("node2", ["nsenter", "--net=/run/node2.net", "--uts=/run/node2.uts"])

    def await_setting(self, name, value):
        """Waits until node1's execd goes by this value of a global setting."""
        def in_use():
            log = (SPOOL / "execd/node1/messages").read_text()
            return re.findall(rf'using "(.*)" for {name}\n', log)[-1:] == [str(value)]
        wait_until(in_use, f"execd to use {value} for {name}")

    def configure(self, **settings):
        load("-Mconf", edited(call("qconf -sconf"), **settings), "global")
        for name, value in settings.items():
            self.await_setting(name, value)


class Grid:
    """One test's use of the cell, with the test's own Pinfold on node1."""

    def __init__(self, cell, node):
        self.cell = cell
        self.node = node
        self.jobs = []
        self._qacct = 0, []
        self._undo = contextlib.ExitStack()
        config_link("node1").unlink(missing_ok=True)
        config_link("node1").symlink_to(node.config)

    def as_user(self, words, *more, **options):
        return call(words, *more, cwd=self.node.scratch, **USER, **options)

    def submit(self, options, script, *arguments, hold=False):
        """With `hold`, the script's input ends only at the job's release()."""
        job = Job(self, f"job{len(self.jobs)}", hold)
        path = self.node.scratch / f"{job.name}.sh"
        path.write_text(f"#!/bin/sh\nPATH={ENV['PATH']}\n"
                        f"{f'exec <{job.name}.gate' if hold else ''}\n{script}\n")
        job.number = int(self.as_user("qsub -terse -cwd -N", job.name, *shlex.split(options), path,
                                      *arguments).partition(".")[0])
        self.jobs.append(job)
        return job

    def records(self):
        """What qacct says of every task that has ended."""
        if (size := ACCOUNTING.stat().st_size) != self._qacct[0]:
            blocks = re.split(r"(?m)^=+\n", call("qacct -j").partition("Total System")[0])[1:]
            self._qacct = size, [{name: value.strip() for name, value in
                                  re.findall(r"(?m)^(\S+) +(.*)", block)} for block in blocks]
        return self._qacct[1]

    def states(self):
        """qstat's state letters, by job."""
        rows = [line.split() for line in call("qstat -u *").splitlines()[2:]]
        return {int(row[0]): row[4] for row in rows}

    def queue_errors(self):
        return [line.strip() for line in call("qstat -f -explain E").splitlines()
                if "marked QERROR" in line or line.rstrip().endswith(" E")]

    def spare_daemons(self):
        """For this test, keeps sge_shepherd from killing what it can find of a task's leavings."""
        self._undo.callback(self.cell.configure, execd_params=EXECD_PARAMS)
        self.cell.configure(execd_params=execd_params("ENABLE_ADDGRP_KILL=false"))

    def leave_memory_to_the_kernel(self):
        """For this test, keeps the execd of OCS from polling h_rss, and killing a job first."""
        if OCS:
            self._undo.callback(self.cell.configure, execd_params=EXECD_PARAMS)
            # execd keeps the last value when the setting goes.
            self._undo.callback(self.cell.configure, execd_params=execd_params("PDC_INTERVAL=1"))
            self.cell.configure(execd_params=execd_params("PDC_INTERVAL=NEVER"))

    def load_values(self):
        return dict(re.findall(r":(pinfold_\w+)=(.*)", call("qhost -F -h node1")))

    def published(self, name, condition):
        """The host's load values, once this one meets the condition."""
        def values():
            found = self.load_values()
            return found if condition(found.get(name, "")) else None
        return wait_until(values, name, pause=2)

    @contextlib.contextmanager
    def load_sensor(self):
        follow_manual("The load sensor")
        try:
            yield
        finally:
            self.cell.configure(load_sensor="none")

    def drain(self):
        for job in self.jobs:
            job.open_gate()
        if self.states():
            call("qdel -u ada", check=False)
            wait_until(lambda: not self.states(), "the jobs to go", pause=1)

    def close(self):
        """Fails if a queue is in error, and leaves the cell idle and sound."""
        for log in SPOOL.glob("**/messages"):
            print(log, *log.read_text(errors="replace").splitlines()[-30:], sep="\n")
        errors = self.queue_errors()
        self.drain()
        self._undo.close()
        if errors:
            call("qmod -cq all.q")
        assert not errors


class Job:
    def __init__(self, grid, name, hold):
        self.grid = grid
        self.name = name
        self.number = None
        self._gate = None
        if hold:
            os.mkfifo(path := grid.node.scratch / f"{name}.gate")
            self._gate = os.open(path, os.O_RDWR)

    def output(self, stream="o", task=""):
        path = self.grid.node.scratch / f"{self.name}.{stream}{self.number}{task}"
        return path.read_text() if path.exists() else ""

    def lines(self, count=1):
        """Waits for the first lines of the job's output."""
        wait_until(lambda: self.output().count("\n") >= count or self._accounted(), "output")
        lines = self.output().splitlines()
        assert len(lines) >= count, (lines, self.output("e"), self.records())
        return lines[:count]

    def supervisor(self):
        """The pid of the job's pinfold-shepherd, which is the one that execd knows."""
        def named():
            pid = (ACTIVE_JOBS / f"{self.number}.1/pid").read_text().strip()
            return pid and "/pinfold-shepherd" in os.readlink(f"/proc/{pid}/exe") and int(pid)
        return wait_until(named, "the pid file")

    def open_gate(self):
        if self._gate is not None:
            os.close(self._gate)
            self._gate = None

    def release(self):
        self.open_gate()
        return self.record()

    def _accounted(self):
        lines = ACCOUNTING.read_text().splitlines() if ACCOUNTING.exists() else []
        if OCS:  # the last line may be half written
            return sum(bool(re.search(rf'"job_number":{self.number}\b.*}}$', line))
                       for line in lines)
        return sum(line.split(":")[5:6] == [str(self.number)] for line in lines)

    def records(self, count=1):
        """Waits until the qmaster has accounted for so many tasks or runs of the job."""
        wait_until(lambda: self._accounted() >= count, f"the end of job {self.number}")
        return [r for r in self.grid.records() if r["jobnumber"] == str(self.number)]

    def record(self):
        [record] = self.records()
        return record

    def ending(self):
        """qacct's `failed` and `exit_status`, for the job's last run."""
        record = self.records()[-1]
        return int(record["failed"].split()[0]), int(record["exit_status"].split()[0])

    def complaints(self):
        """What the qmaster has logged about the job's failures."""
        lines = (SPOOL / "qmaster/messages").read_text(errors="replace").splitlines()
        return "\n".join(line for line in lines if re.search(rf"\bjob {self.number}\b", line))

    def error(self):
        """Waits until the job is in error, and returns qstat's reason."""
        self.records()
        wait_until(lambda: self.grid.states().get(self.number) == "Eqw", "its error state", pause=1)
        return re.search(r"error reason.*", call("qstat -j", self.number))[0]

    def reports(self):
        return [report for report in self.grid.node.reports() if report["job"] == self.number]

    def report(self):
        self.records()
        [report] = self.reports()
        return report


def cpu_seconds(record):
    return sum(float(record[key].rstrip("s")) for key in ("ru_utime", "ru_stime"))


def size(text):
    """A size as qacct prints it."""
    number, unit = re.fullmatch(r"([\d.]+)([KMGT]?)B?", text).groups()
    return float(number) * 1024 ** " KMGT".index(unit or " ")
