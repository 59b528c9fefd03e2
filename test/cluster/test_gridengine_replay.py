"""The real pinfold-shepherd, on what Open Cluster Scheduler wrote and said for real jobs.

test/samples holds those files. Stand-ins play them back in place of execd, sge_shepherd, qconf and
qstat, so this needs no installation of it.
"""

import shutil
import time

import pytest

from harness import BUILD, MIB, SOURCE, boots
from harness.gpus import CARD_A, CARD_B, Gpus
from harness.gridengine import CPUS, V1

pytestmark = boots(V1)

# What makes the sge_shepherd of each release leave a job unbound.
UNBOUND = {"ocs-9.0.13": "binding=nullptr", "ocs-9.1.4": "binding_to_use=NONE"}
SHEPHERD = f"""[ "$*" = -bg ] || exit 7
    {CPUS} >seen; cat config environment >>seen; echo $$ >pid; touch job_pid addgrpid
    [ ! -e die ] || kill -KILL $$
    cp recorded-usage usage"""


class Replay:
    def __init__(self, node, release):
        self.node = node
        self.release = release
        self.samples = SOURCE / "test/samples" / release
        self.programs = node.dir / "bin"
        self.programs.mkdir()
        self.stand_in("sge_shepherd", SHEPHERD)
        self.stand_in("qconf", f"""case $1 in -sc) cat {self.samples}/complexes;;
                                              -sp) cat {self.samples}/pe;; esac""")
        # The first answer is from before the job's start, as a busy qmaster's can be.
        self.stand_in("qstat", f"""cd {node.dir}
            [ -e asked ] && exec cat {self.samples}/$3.xml
            touch asked; sed '/<JB_ja_tasks>/,/<.JB_ja_tasks>/d' {self.samples}/$3.xml""")
        Gpus(node, CARD_A, CARD_B, gridengine={"bin_dir": self.programs})

    def stand_in(self, name, script):
        (self.programs / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.programs / name).chmod(0o755)

    def spool(self, task):
        directory = self.node.dir / "active_jobs" / task
        shutil.copytree(self.samples / task, directory)
        (directory / "usage").rename(directory / "recorded-usage")
        return directory

    def run(self, directory, status=0):
        arguments = (directory / "arguments").read_text().split()
        assert arguments == ["-bg"]
        self.node.call(BUILD / "pinfold-shepherd", *arguments, cwd=directory, status=status)

    def seen(self, task):
        """The job's CPUs, and then the lines of its files, as sge_shepherd found them."""
        self.run(directory := self.spool(task))
        assert (directory / "config").read_text() == (self.samples / task / "config").read_text()
        return (directory / "seen").read_text().splitlines()


@pytest.fixture(params=UNBOUND)
def replay(request, node, user):
    return Replay(node, request.param)


def test_jobs_get_their_cores_and_memory_and_only_the_cards_of_the_qmaster(replay, node):
    forger, bound, summed = map(replay.seen, ("1.1", "2.3", "3.1"))
    assert {"SGE_HGR_gpu=gpu0", "CUDA_VISIBLE_DEVICES="} <= set(forger)
    assert bound[0] == "1-2" and {UNBOUND[replay.release], "SGE_BINDING=1 2"} <= set(bound)
    assert {"SGE_HGR_gpu=gpu1", "CUDA_VISIBLE_DEVICES=GPU-a"} <= set(summed)
    grants = [report["grant"] for report in node.reports()]
    assert [(grant["class"], grant["memory_bytes"], grant["devices"]) for grant in grants] == [
        ("shared", 50 * MIB, []), ("dedicated", None, ["GPU-a"]), ("shared", 300 * MIB, ["GPU-a"])]


def test_a_usage_file_that_pinfold_makes_has_microseconds(replay):
    began = time.time()
    directory = replay.spool("1.1")
    (directory / "die").touch()
    replay.run(directory, status=100)
    usage = dict(line.split("=") for line in (directory / "usage").read_text().splitlines())
    assert began <= int(usage["start_time"]) / 1e6 <= int(usage["end_time"]) / 1e6 <= time.time()
