"""The job settings of pinfold.toml, and the rules that change them for some jobs."""

import subprocess

from harness import MIB, NUMA, alive, boots

pytestmark = boots(*NUMA)

RULES = """
memory_margin = "10%"

[[rules]]
queue = ["short", "debug"]
user = "root"
memory_margin = "20M"
swap = "30M"
pids = 50

[[rules]]
account = "legacy"
mode = "watch"
private = ["tmp"]
"""


def add_rules(node):
    node.config.write_text(node.config.read_text() + RULES)


def test_a_job_gets_its_rule_and_its_own_options_come_first(node):
    add_rules(node)
    job = node.hold("run --job 1 --mem 100M --label queue=debug --label account=legacy")
    limit = "memory.max" if node.layout == "v2" else "memory.limit_in_bytes"
    assert int((node.cgroup("1.1", "memory") / limit).read_text()) == 120 * MIB
    assert int((node.cgroup("1.1", "pids") / "pids.max").read_text()) == 50
    job.release()
    grant = node.report()["grant"]
    assert (grant["memory_margin_bytes"], grant["swap_bytes"]) == (20 * MIB, 30 * MIB)
    assert "mode" not in grant

    own = node.run("--mem 100M --pids 9 --swap 0 --label queue=short", "true").report["grant"]
    assert (own["pids"], own["swap_bytes"]) == (9, 0)
    assert node.run("--mem 100M", "true").report["grant"]["memory_bytes"] == 110 * MIB
    assert node.run("--label account=legacy", "true").report["watch"] == {"effects": []}


@boots("host")
def test_config_shows_the_rule_that_a_job_would_get(node):
    add_rules(node)
    lines = node.config.read_text().splitlines()
    first = lines.index("[[rules]]") + 1

    def shown(options):
        rows = node.pinfold(f"config {options}").out.splitlines()
        return dict(row.split(None, 1) for row in rows)
    assert shown("--partition short --user 0") == {
        "rule": f"1, on line {first}", "mode": "enforce", "swap": "30 MiB",
        "memory_margin": "20 MiB", "pids": "50", "private": "none", "oom_kills": "process",
        "footer": "false", "idle_gpus_warn": "never", "idle_gpus_end": "never"}
    assert shown("--queue short")["rule"] == "none"
    assert node.pinfold("config --account legacy mode memory_margin").out == "watch\n10%\n"

    node.config.write_text("\n".join([*lines, "oom_kills = 'all'"]))
    assert f"{node.config}:{len(lines) + 1}: oom_kills: " in node.refuses("config")
    node.configure()


def test_an_oom_kill_ends_only_its_process_unless_the_job_asks_for_more(node):
    script = "hold 100 </dev/null; echo $$; read -r _; exit 0"
    job = node.hold("run --mem 50M", "sh", "-c", script)
    job.release()
    assert node.report()["exit"]["reason"] == "exited"

    job = node.spawn("run --mem 50M --oom-kills job --", "sh", "-c", script, stdin=subprocess.PIPE)
    job.ends(137)
    report = node.reports()[-1]
    assert (report["exit"]["reason"], report["memory"]["oom_kills"]) == ("oom", 1)


def test_the_other_tasks_die_with_it_and_no_new_one_starts(node):
    node.configure(oom_kills="job")
    node.start("7.1", "--mem 50M")
    waiting = node.hold("join --job 7")
    node.pinfold("join --job 7 -- hold 100", status=137)
    waiting.ends(137)
    assert not alive(waiting.task)
    assert "was ended by an OOM kill" in node.refuses("join --job 7 -- true")
    assert node.finish("7.1")["exit"]["reason"] == "oom"
