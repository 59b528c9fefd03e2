"""Letting go of NVIDIA's driver, so that a card can be reset. Only pinfold-devices loads it."""

import fcntl
import os
import signal

from harness import boots, wait_until
from harness.agent import Agent
from harness.gpus import CARD_A, CARD_B, GIB, Gpus, helpers

pytestmark = boots("v2")


def seen(agent):
    """What the agent says of the first card's last moment."""
    return agent.get("/v1/devices?period=1")["devices"][0]


def test_the_agent_holds_the_driver_only_while_a_card_is_in_use(node):
    gpus = Gpus(node, CARD_A, "compute 1 5", CARD_B)
    agent = Agent(node)
    wait_until(lambda: seen(agent)["unattributed"]["peak_memory_bytes"] == 5)
    assert helpers("stream")
    gpus.play(CARD_A, CARD_B)
    wait_until(lambda: not helpers())
    wait_until(lambda: seen(agent)["peak_memory_bytes"] == 0)
    assert seen(agent)["peak_temperature_celsius"] == 61

    job = node.hold("run --gpus 1")
    gpus.play(CARD_A, f"compute {job.task} {GIB}", CARD_B)
    wait_until(lambda: [use for use in seen(agent)["jobs"] if use["peak_memory_bytes"] == GIB])
    gpus.play(CARD_A, CARD_B)
    job.release()
    wait_until(lambda: not helpers())


def test_all_let_go_for_a_command_and_the_accounts_go_on_after_it(node):
    gpus = Gpus(node, CARD_A, CARD_B, "mig")
    job = node.hold("run --job 1 --gpus 1")
    gpus.play(CARD_A, f"compute {job.task} {2 * GIB}", CARD_B, "mig")
    agent = Agent(node)
    wait_until(lambda: helpers("stream") and node.ps()["1.1"]["devices"][0]["processes"])

    reset = node.hold("release-gpus")
    gpus.play("fault crash")  # for whoever loads it now
    assert helpers() == []
    later = ["unshare", "--time", "--fork", "--boottime=600"]  # when the list is old
    assert "1 x gpu" in node.pinfold("doctor devices", via=later, status=1).out
    assert node.run("", "true").report["unenforced"] == []
    assert 'pinfold_device_healthy{device="GPU-a"} 0' not in node.pinfold("metrics").out
    assert helpers() == []
    gpus.play(CARD_A, f"compute {job.task} {GIB}", CARD_B)
    reset.release()

    assert node.run("--gpus 1", "true").report["grant"]["devices"] == ["GPU-b"]
    wait_until(lambda: seen(agent)["peak_memory_bytes"] == GIB)
    wait_until(lambda: node.ps()["1.1"]["devices"][0]["processes"][0]["mean_memory_bytes"]
               < 2 * GIB)
    job.release()
    [device] = node.reports()[-1]["devices"]
    assert (device["peak_memory_bytes"], device["health"]) == (2 * GIB, None)
    assert agent.get("/v1/devices")["devices"][0]["health"] is None


def test_a_release_ends_with_its_command_and_names_who_would_not_let_go(node):
    Gpus(node, CARD_A, driver_timeout="3s")
    node.pinfold("release-gpus -- sh -c", "exit 7", status=7)
    assert "no command" in node.refuses("release-gpus")
    assert "nvidia-sim" in node.refuses("release-gpus -- nvidia-sim")

    killed = node.hold("release-gpus")
    killed.kill()
    killed.wait()
    job = node.hold("run --gpus 1")  # while the killed release's command lives on
    [helper] = wait_until(lambda: helpers("watch"))
    killed.stdin.close()

    job.send_signal(signal.SIGSTOP)
    assert f"(pid {helper})" in node.refuses("release-gpus -- touch ran")
    assert not (node.scratch / "ran").exists()
    job.send_signal(signal.SIGCONT)
    job.release()


def test_a_release_gives_up_when_its_lock_stays_taken(node):
    Gpus(node, CARD_A, driver_timeout="3s")
    first = node.hold("release-gpus")
    assert "another 'pinfold release-gpus'" in node.refuses("release-gpus -- touch ran")
    first.release()

    job = node.hold("run --gpus 1")
    [helper] = wait_until(lambda: helpers("watch"))
    with open(node.state_dir / "gpus-released.lock") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)  # as a sampler does that is stopped just then
        assert f"(pid {helper})" in node.refuses("release-gpus -- touch ran")
        job.release()
        wait_until(lambda: not helpers())
        message = node.refuses("release-gpus -- touch ran")
        assert f"gave up waiting for the lock on {lock.name}" in message
        assert f"held by process {os.getpid()} " in message
    assert not (node.scratch / "ran").exists()
    node.pinfold("release-gpus -- true")
