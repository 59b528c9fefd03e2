"""What `pinfold metrics` and the agent's /metrics say, and what Prometheus makes of it."""

import json
import os
import re
import socket
import string
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest

from harness import BUILD, MIB, SOURCE, boots, wait_until
from harness.agent import Agent, free_address
from harness.disks import frozen
from harness.gpus import CARD_A, CARD_B, GIB, Gpus
from harness.kernel import PATIENCE
from harness.strays import hold_unkillable

pytestmark = boots("v2", "v1")

RULES = SOURCE / "conf/prometheus-alerts.yml"
DASHBOARD = SOURCE / "conf/grafana-dashboard.json"
HOSTILE = r'a"} 1 \ pinfold_jobs{x="é\n'


class Page:
    def __init__(self, text):
        self.text = text
        self.samples = []
        for line in text.splitlines():
            if not line.startswith("#"):
                name, labels, value = re.fullmatch(r"(\w+)(?:\{(.*)\})? (\S+)", line).groups("")
                pairs = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels)
                self.samples.append((name, {k: json.loads(v) for k, v in pairs}, float(value)))
        series = [(name, *labels.items()) for name, labels, _ in self.samples]
        assert len(series) == len(set(series))

    def __call__(self, wanted, /, **labels):
        """The value of the one series that matches, or None."""
        found = [value for name, has, value in self.samples
                 if name == wanted and labels.items() <= has.items()]
        assert len(found) <= 1
        return found[0] if found else None


def metrics(node):
    return Page(node.pinfold("metrics").out)


def fetch(url):
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return direct.open(url, timeout=PATIENCE).read().decode()


def busy_node(node, user):
    """Job 42 has a core and a share of card A. Job 42.7 shares all else. Card B is lost."""
    gpus = Gpus(node, CARD_A, CARD_B)
    with_gpu = node.hold(f"run --job 42 --cores 1 --mem 128M --gpu-mem 4G --user {user} "
                         "--label account=physics", "hold", "24")
    plain = node.spawn("run --job 42.7 --label", f"name={HOSTILE}", "--",
                       "hold", "16", "shared", "secret", stdin=subprocess.PIPE)
    plain.lines()
    gpus.play(CARD_A, "busy 70", f"compute {with_gpu.task} {GIB + 1}", f"sample {with_gpu.task} 30",
              f"compute {os.getpid()} {10 * GIB}", CARD_B, "fault lost")
    wait_until(lambda: node.ps()["42.1"]["devices"][0]["busy_seconds"])
    with_gpu.gpus = gpus
    return with_gpu, plain


def test_the_page_has_jobs_devices_and_zones(node, user):
    jobs = busy_node(node, user)
    node.background("sleep", "999", user=user)  # outside any job
    page = metrics(node)
    job, other = {"jobid": "42", "task": "1"}, {"jobid": "42", "task": "7"}
    assert page("pinfold_job_info", **job, user=user, account="physics") == 1
    assert page("pinfold_job_info", **other, name=HOSTILE) == 1
    assert "secret" not in page.text
    assert page("pinfold_jobs", state="running") == 2
    assert page("pinfold_job_memory_limit_bytes", **job) == 128 * MIB
    assert page("pinfold_job_memory_limit_bytes", **other) is None
    assert 23 * MIB < page("pinfold_job_memory_held_bytes", **job) < 28 * MIB
    assert page("pinfold_job_device_memory_bytes", **job, device="GPU-a") == GIB + 1
    assert page("pinfold_job_device_utilization_ratio", **job) == 0.3

    whole = {"step": "", "task": ""}
    assert page("cgroup_cpus", jobid="42", **whole) == 1
    assert page("cgroup_cpus", jobid="42.7", **whole) == 3
    assert page("cgroup_cpu_total_seconds", jobid="42", **whole) == pytest.approx(sum(
        page("pinfold_job_cpu_seconds_total", **job, mode=mode) for mode in ("user", "system")))
    assert page("cgroup_memory_total_bytes", jobid="42", **whole) == 128 * MIB
    assert page("cgroup_memory_total_bytes", jobid="42.7", **whole) > GIB
    assert page("cgroup_memory_rss_bytes", jobid="42", **whole) > 23 * MIB
    assert page("cgroup_memory_rss_bytes", jobid="42.7", **whole) < 4 * MIB
    assert 15 * MIB < page("cgroup_memory_shmem_bytes", jobid="42.7", **whole) < 20 * MIB
    assert [page(f"nvidia_gpu_{name}", jobid="42", minor_number="1", uuid="GPU-a") for name in (
        "memory_total_bytes", "memory_used_bytes", "duty_cycle", "jobId")] == [
        4 * GIB, GIB + 1, 30, 42]

    for name, good, lost in (("healthy", 1, 0), ("jobs", 1, 0), ("utilization_ratio", 0.7, None),
                             ("memory_used_bytes", 11 * GIB + 1, None), ("power_watts", 200, None),
                             ("unattributed_memory_bytes", 10 * GIB, None)):
        assert [page(f"pinfold_device_{name}", device=f"GPU-{x}") for x in "ab"] == [good, lost]
    for zone in json.loads(node.pinfold("zones --json").out)["zones"]:
        for resource in zone["resources"]:
            for amount in "capacity", "allocatable", "available":
                assert page(f"pinfold_zone_{amount}", zone=zone["name"],
                            resource=resource["name"]) == resource[amount]

    names = {name for name, _, _ in page.samples}
    assert set(re.findall(r"pinfold_\w+", RULES.read_text())) <= names
    assert names <= set(re.findall(r"\w+", (SOURCE / "docs/monitoring.md").read_text()))
    for held in jobs:
        held.release()


def test_rogues_and_oom_kills_are_counted_past_the_end_of_their_jobs(node):
    node.start("1.1", "--mem 32M")
    node.pinfold("join --job 1.1 -- hold 64", status=137)
    page = metrics(node)
    assert (page("pinfold_job_oom_kills_total"), page("pinfold_oom_kills_total")) == (1, 0)
    node.finish("1.1")
    for _ in range(2):
        node.run("", "sh", "-c", "sleep 999 & sleep 999 &")
    orphan = node.hold("run")
    orphan.kill()
    orphan.wait()
    node.pinfold("gc")
    page = metrics(node)
    assert [page(f"pinfold_{name}_total") for name in ("oom_kills", "rogues", "lost_jobs")] == [
        1, 5, 1]
    assert page("pinfold_job_info") is None


@boots("v2")
def test_a_stuck_job_shows_in_the_metrics_and_in_top(node, disk):
    node.configure(kill_timeout="300ms")
    with frozen(disk):
        job = hold_unkillable(node, "run --job 1", disk)
        job.release()
        page = metrics(node)
        assert page("pinfold_jobs", state="stuck") == page("pinfold_job_state", state="stuck") == 1
        [stuck] = node.report()["rogues"]["stuck"]
        where = f" in {stuck['wchan']}" if stuck.get("wchan") else ""
        assert re.search(rf"! job 1.1 is stuck: {job.task} .*{where}\n", node.pinfold("top").out)
    wait_until(lambda: not node.leftovers())


def check_dashboard(answers, with_gpu, user, address):
    """Asks each of its queries as Grafana would, on a busy_node() whose card then falls idle."""
    dashboard = json.loads(DASHBOARD.read_text())
    chosen = {"cluster": "hill", "node": address, "user": ".*", "account": ".*", "idle_for": "10s",
              "__rate_interval": "1m"}
    panels = {panel["title"]: panel for panel in dashboard["panels"] if panel["type"] != "row"}

    def ask(expression):
        return answers(string.Template(expression).substitute(chosen))

    def values(title):
        return [float(ask(target["expr"])[0]["value"][1]) for target in panels[title]["targets"]]

    offered = {}
    for variable in dashboard["templating"]["list"]:
        if variable["type"] == "query":
            [(selector, label)] = re.findall(r"^label_values\((.*), (\w+)\)$", variable["query"])
            offered[variable["name"]] = {s["metric"].get(label) for s in ask(selector)} - {None}
    assert offered == {"cluster": {"hill"}, "node": {address}, "user": {"root", user},
                       "account": {"physics"}}

    assert values("Idle GPUs") == [0]
    with_gpu.gpus.play(CARD_A, "busy 0", f"compute {with_gpu.task} {GIB}",
                       f"sample {with_gpu.task} 0", CARD_B, "fault lost")
    wait_until(lambda: values("Idle GPUs") == [1], patience=6 * PATIENCE)
    shown = {title: values(title) for title in panels}
    assert shown["Nodes"] == shown["GPUs allocated"] == [1] and shown["Running jobs"] == [2]
    assert shown["CPUs"][:2] == [4, 1] and shown["CPUs allocated"] == [0.25]
    assert shown["Memory"][1] == 128 * MIB and 38 * MIB < shown["Memory"][2] < 50 * MIB
    assert shown["GPUs"] == [2, 1, 1, 1]
    chosen["user"] = user
    [idle] = ask(panels["Jobs with idle GPUs"]["targets"][0]["expr"])
    assert (idle["metric"]["jobid"], idle["metric"]["user"]) == ("42", user)
    assert values("Users with the most GPUs") == [1]


@boots("host")
def test_the_dashboards_panels_have_ids_places_and_the_chosen_data_source():
    dashboard = json.loads(DASHBOARD.read_text())
    panels = dashboard["panels"]
    for key in "id", "title":
        assert len({panel[key] for panel in panels}) == len(panels)
    cells = [(x, y) for at in (panel["gridPos"] for panel in panels)
             for x in range(at["x"], at["x"] + at["w"]) for y in range(at["y"], at["y"] + at["h"])]
    assert len(cells) == len(set(cells)) and max(cells)[0] == 23
    for panel in (panel for panel in panels if panel["type"] != "row"):
        assert panel["datasource"] == {"type": "prometheus", "uid": "${datasource}"}
        assert len({target["refId"] for target in panel["targets"]}) == len(panel["targets"]) > 0
        for target in panel["targets"]:
            selectors = re.findall(r"pinfold_\w+(\{[^}]*\})?", target["expr"])
            assert all('cluster=~"$cluster",instance=~"$node"' in s for s in selectors)


@boots("host")
def test_the_dashboard_calls_a_job_idle_only_after_all_of_the_chosen_time(node):
    [panel] = (panel for panel in json.loads(DASHBOARD.read_text())["panels"]
               if panel["title"] == "Jobs with idle GPUs")
    query = string.Template(panel["targets"][0]["expr"]).substitute(
        dict.fromkeys(("cluster", "node", "user", "account"), ".*"), idle_for="15m")
    # Job 1 has run for half an hour, and job 2 for two minutes.
    series = [{"series": f'pinfold_job_{name}{{jobid="{job}"}}', "values": f"{wait}{value}x30"}
              for job, wait in ((1, ""), (2, "_x28 "))
              for name, value in (("info", 1), ("device_granted", 1),
                                  ("device_utilization_ratio", 0))]
    (node.scratch / "test.yml").write_text(json.dumps({"tests": [{
        "interval": "1m", "input_series": series, "promql_expr_test": [{
            "expr": query, "eval_time": "30m",
            "exp_samples": [{"labels": '{jobid="1"}', "value": 1}]}]}]}))
    node.call("promtool", "test", "rules", "test.yml")


@boots("v2")
def test_prometheus_scrapes_the_agent_and_answers_the_dashboard(node, user):
    address, server = free_address(), free_address()
    node.configure(metrics_address=address)
    jobs = busy_node(node, user)
    node.background("sleep", "999", user=user)  # outside any job
    Agent(node)
    wait_until(lambda: "pinfold_device_power_watts" in fetch(f"http://{address}/metrics"))
    (node.scratch / "page").write_text(fetch(f"http://{address}/metrics"))
    with open(node.scratch / "page") as page:
        # jobstats has chosen that one name.
        assert node.call("promtool", "check", "metrics", stdin=page, status=3).err == (
            "nvidia_gpu_jobId metric names should be written in 'snake_case' not 'camelCase'\n")

    (node.scratch / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "3s", "evaluation_interval": "5s"},
        "rule_files": [str(RULES)],
        "scrape_configs": [{"job_name": "pinfold", "static_configs": [
            {"targets": [address], "labels": {"cluster": "hill"}}]}]}))
    prometheus = node.background("prometheus", "--config.file=prometheus.yml",
                                 "--storage.tsdb.path=data", f"--web.listen-address={server}")

    def answers(expression):
        url = f"http://{server}/api/v1/query?query={urllib.parse.quote(expression)}"

        def result():
            assert prometheus.poll() is None, prometheus.err
            try:
                answer = fetch(url)
            except OSError:  # it is still starting
                return None
            return json.loads(answer)["data"]["result"]
        return wait_until(result, expression, patience=6 * PATIENCE)

    def query(expression):
        [series] = answers(expression)
        return series["metric"], float(series["value"][1])

    assert query('cgroup_memory_total_bytes{jobid="42",step="",task=""}')[1] == 128 * MIB
    assert 23 * MIB < query('cgroup_memory_rss_bytes{jobid="42"}')[1] < 28 * MIB
    assert query('nvidia_gpu_memory_used_bytes{jobid="42"}')[1] == GIB + 1
    assert query('pinfold_job_info{task="7"}')[0]["name"] == HOSTILE
    assert query('ALERTS{alertname="PinfoldDeviceUnhealthy"}')[0]["device"] == "GPU-b"

    check_dashboard(answers, jobs[0], user, address)
    for held in jobs:
        held.release()


@boots("host")
def test_promtool_accepts_the_rules_and_they_fire_when_they_should(node):
    node.call("promtool", "check", "rules", RULES)
    series = {'up{job="p",instance="dead"}': "1 0x30", 'up{job="other",instance="dead"}': "0x31",
              'pinfold_source_up{job="p",instance="dead",source="jobs"}': "1 stale",
              'pinfold_job_state{jobid="1",state="stuck"}': "1x31",
              'pinfold_job_state{jobid="2",state="running"}': "1x31",
              'pinfold_undelivered_reports{state="waiting"}': "0x20 5x10",
              'pinfold_undelivered_reports{state="refused"}': "0x31",
              'pinfold_outside_processes{user="ada"}': "2x31",
              'pinfold_zone_unowned_memory_bytes{zone="node-0"}': "20x31",
              'pinfold_zone_capacity{zone="node-0",resource="memory"}': "100x31",
              "pinfold_oom_kills_total": "0+1x31", "pinfold_rogues_total": "9999+1x31"}
    firing = ("PinfoldAgentDown", "PinfoldJobStuck", "PinfoldManyOomKills",
              "PinfoldProcessesOutsideJobs", "PinfoldMemoryOwnedByNoJob")
    (node.scratch / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [{
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "promql_expr_test": [{
            "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "30m",
            "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1}
                            for name in firing]}]}]}))
    node.call("promtool", "test", "rules", "test.yml")


@boots("host")
def test_undelivered_reports_are_counted_and_a_failing_source_costs_only_itself(node):
    for tray, count in ("waiting", 3), ("refused", 1):
        (node.spool_dir / "delivery" / tray).mkdir(parents=True)
        for number in range(count):
            (node.spool_dir / "delivery" / tray / str(number)).touch()
    (node.state_dir / "incidents").mkdir(parents=True)
    assert "incidents" in node.pinfold("metrics --output page.prom").err
    page = Page((node.scratch / "page.prom").read_text())
    assert [page("pinfold_undelivered_reports", state=s) for s in ("waiting", "refused")] == [3, 1]
    assert [page("pinfold_source_up", source=s) for s in ("incidents", "zones")] == [0, 1]
    assert page("pinfold_rogues_total") is None


@boots("host")
def test_a_card_that_hangs_is_unhealthy_without_the_agent_too(node):
    gpus = Gpus(node, CARD_A, CARD_B, driver_timeout="3s")
    assert metrics(node)("pinfold_device_healthy", device="GPU-b") == 1
    gpus.play(CARD_A, CARD_B, "fault hang")
    page = metrics(node)
    assert [page("pinfold_device_healthy", device=f"GPU-{x}") for x in "ab"] == [1, 0]


@boots("host")
def test_the_port_is_shut_by_default_and_serves_nothing_but_metrics(node):
    def tcp_sockets(agent):
        links = node.call("ls", "-l", f"/proc/{agent.process.pid}/fd", status=None).out
        inodes = re.findall(r"socket:\[(\d+)", links)
        return [line for line in open("/proc/net/tcp") if line.split()[9] in inodes]

    address = free_address()
    for wanted in 0, 1:
        node.configure(metrics_address=address if wanted else None)
        agent = Agent(node)
        assert len(tcp_sockets(agent)) == wanted
        if not wanted:
            agent.process.terminate()
            agent.process.ends()

    host, port = address.split(":")
    flood = [socket.create_connection((host, port), PATIENCE) for _ in range(200)]
    assert Page(fetch(f"http://{address}/metrics"))("pinfold_jobs", state="running") == 0
    assert agent.get("/v1/jobs") == {"jobs": []}
    for client in flood:
        client.close()
    with pytest.raises(urllib.error.HTTPError, match="404"):
        fetch(f"http://{address}/v1/jobs")

    node.configure(agent_socket=node.dir / "second.sock")
    assert "metrics_address" in node.call(BUILD / "pinfold-agent", status=125).err
    node.configure(metrics_address="node7:9753")
    assert "127.0.0.1:9753" in node.refuses("config")
