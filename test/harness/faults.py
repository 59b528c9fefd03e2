"""Environments that make the kernel look old or faulty to Pinfold, through payloads/faults.c."""

import errno

from harness.kernel import state_of, wait_until
from harness.paths import payload

CHANGES = "create,write,mkdir,remove,rename"


def hide(*files):
    """Files with these names do not exist."""
    return {"LD_PRELOAD": payload("libfaults.so"), "FAULT_HIDE": ",".join(files)}


def fault(action, calls=CHANGES, path="*", nth=0):
    """Strikes the `nth` call (0: each) that is one of `calls` and on a file that matches `path`.

    `action` is "kill" or "stop", which happen just before the call, or an error such as "ENOSPC".
    Besides those of CHANGES there are the calls "open", "read" and "flush".
    """
    return {"LD_PRELOAD": payload("libfaults.so"), "FAULT_CALLS": calls, "FAULT_PATH": str(path),
            "FAULT_NTH": str(nth), "FAULT_ACTION": str(getattr(errno, action, action))}


# Linux 5.2 has a v2 freezer, but none of these files, nor clone3, pidfd_open or close_range.
OLD_KERNEL = hide("cgroup.kill", "memory.peak", "pids.peak") | {"FAULT_OLD_CALLS": "1"}
NO_FREEZER = OLD_KERNEL | hide(OLD_KERNEL["FAULT_HIDE"], "cgroup.freeze")
# The task is stopped as soon as it has become the job's user.
STOPPED_AT_BIRTH = hide() | {"FAULT_STOP_TASK": "1"}


def stopped_while_entering(times):
    """The task is stopped so many times in a row, while its supervisor holds the job's lock."""
    return hide() | {"FAULT_STOP_ENTRY": str(times)}


def struck(process):
    """Whether the fault has happened. The library says so on standard error."""
    return "faults: struck" in process.err


def halts(process):
    """Waits until a "stop" fault halts the process, or it ends first; tells which."""
    wait_until(lambda: process.poll() is not None or state_of(process.pid) == "T",
               f"{process.args} to stop or end")
    return process.returncode is None
