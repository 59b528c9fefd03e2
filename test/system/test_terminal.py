"""A job on a terminal, started from an interactive shell."""

import fcntl
import os

import pytest

from harness import boots, kernel, wait_until
from harness.strays import strays_live
from harness.terminal import Terminal

pytestmark = boots("v2")


class Shell(Terminal):
    def start(self, command):
        self.type(command + "\n")
        return int(self.expect(r"\n(\d+)\r")[1])

    def status(self):
        self.expect("ready> ")
        self.type("echo status $?\n")
        return int(self.expect(r"status (\d+)\r\nready> ")[1])


@pytest.fixture
def terminal(node):
    shell = Shell(node, "setsid", "--ctty", "dash", "-i", env={"PS1": "ready> "})
    shell.expect("ready> ")
    return shell


def test_the_task_reads_the_terminal(terminal):
    terminal.start("""pinfold run -- sh -c 'echo $$; read word </dev/tty; echo "<$word>"'""")
    terminal.type("hello\n")
    terminal.expect("<hello>")
    assert terminal.status() == 0


def test_an_interactive_shell_can_be_the_task(terminal, node):
    terminal.type("PS1=inner$((1+1)) pinfold run -- dash -i\n")
    terminal.expect("inner2")
    terminal.start("hold")
    terminal.type("\x03")
    terminal.expect("inner2")
    terminal.type("exit 4\n")
    assert terminal.status() == 4
    assert node.report()["exit"]["code"] == 4


def test_ctrl_c_ends_the_job_and_its_strays(terminal, node):
    terminal.start("pinfold run -- stray daemon lock")
    terminal.type("\x03")
    assert terminal.status() == 130
    assert not strays_live(node)
    assert node.report()["exit"]["signal"] == 2


def test_a_ctrl_c_from_before_the_task_began_is_not_lost(terminal, node):
    node.run("", "true")
    ledger = os.open(node.state_dir / "jobs", os.O_RDONLY)
    fcntl.flock(ledger, fcntl.LOCK_EX)
    shepherd = terminal.start("sh -c 'echo $$; exec pinfold run -- sleep 999'")
    wait_until(lambda: kernel.awaits_file_lock(shepherd), "the start to wait")
    terminal.type("\x03")
    terminal.expect(r"\^C")
    os.close(ledger)
    assert terminal.status() == 130


def test_ctrl_z_stops_the_job_and_fg_continues_it(terminal):
    task = terminal.start("pinfold run -- hold")
    terminal.type("\x1a")
    terminal.expect("Stopped.*\nready> ")
    wait_until(lambda: kernel.state_of(task) == "T", "the task to stop")
    terminal.type("fg\n")
    wait_until(lambda: kernel.state_of(task) == "S", "the task to continue")
    terminal.type("\x04")
    assert terminal.status() == 0


def test_a_hangup_ends_the_job(terminal, node):
    terminal.start("pinfold run -- stray daemon lock")
    os.close(terminal.master)
    wait_until(node.reports)
    assert not strays_live(node)
