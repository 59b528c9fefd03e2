"""Programs that were built for the old library, or have loaded it."""

import json

from harness import MIB, NUMA, boots, kernel, wait_until
from harness.gpus import CARD_A, CARD_B, GIB, HOLD, Gpus
from harness.strays import stray, strays_live
from harness.upgrade import LIBRARY, STAGES, Inbox, exited, rogues
from system.test_c_interface import Daemon

pytestmark = boots(*NUMA)


def test_the_old_example_runs_with_the_new_library(node, prefix, user):
    def execd(job, *command):
        done = node.call(STAGES / "old-execd", job, user, 1, 64, *command,
                         env={"LD_LIBRARY_PATH": str(LIBRARY.parent)})
        return done, json.loads(done.out.splitlines()[-1])

    prefix.upgrade()
    done, report = execd(1, *stray(node, "daemon"))
    assert report == node.report() and (report["user"], report["exit"]) == (user, exited(0))
    assert report["grant"]["memory_bytes"] == 64 * MIB
    assert rogues(report) == [int(done.out.split()[0])] and not strays_live(node)
    done, report = execd(2, "hold", 100)
    assert report["exit"]["reason"] == "oom" and "ran out of its memory" in done.err


def test_a_daemon_that_has_the_old_library_loaded_uses_the_new_helpers(node, prefix):
    prefix.remove_slurm_plugin()
    gpus, inbox = Gpus(node, CARD_A, CARD_B), Inbox(node)
    daemon = Daemon(node, LIBRARY)

    prefix.upgrade()
    prefix.remove_slurm_plugin()
    mapped = [row for row in kernel.proc_file("self", "maps").splitlines() if "libpinfold" in row]
    assert mapped and all(line.endswith(" (deleted)") for line in mapped)
    assert not (node.state_dir / "topology").exists() and not (node.state_dir / "devices").exists()
    job = daemon.start(1, cores=1, memory_bytes=64 * MIB, gpus=1)
    task = node.hold("join --job 1.1", *HOLD)
    gpus.play(CARD_A, f"compute {task.task} {GIB}", CARD_B)
    wait_until(lambda: [device["peak_memory_bytes"] for device in daemon.ask("sample", job)[1][
        "devices"]] == [GIB], "a sample of the GPU")
    task.release()
    left = int(node.pinfold("join --job 1.1 --", *stray(node, "daemon")).out)

    usage, report = daemon.ask("finish", job)
    daemon.library.pinfold_close(daemon.host)
    assert (usage.exit_code, usage.rogue_count) == (0, 1) and report == node.report()
    assert (report["grant"]["devices"], report["grant"]["memory_bytes"]) == (["GPU-a"], 64 * MIB)
    assert report["devices"][0]["peak_memory_bytes"] == GIB
    assert rogues(report) == [left] and not strays_live(node)
    inbox.await_all()
