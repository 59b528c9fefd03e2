"""The index of reports saves reading, and never changes an answer."""

import gzip
import json
import os
import random
import re
import shutil
import socket
import stat
import time
from pathlib import Path

import pytest

from harness import MIB, boots, wait_until
from harness.agent import Agent
from harness.faults import fault
from harness.kernel import PATIENCE, proc_file, state_of
from harness.reports import jsonl, made_up

pytestmark = boots("host")

ADA = {"user": 4100, "group": 4100, "extra_groups": []}
as_root = pytest.mark.skipif(os.getuid() != 0, reason="it acts as two users")


def history(first, count, day=5, uids=(4100,)):
    """Jobs of about 4 KiB each."""
    form = jsonl(made_up("JOB", run_id="RUN", uid="UID", ended=f"2026-01-{day:02}T10:00:00.000Z",
                         padding="x" * 3200))
    form = form.replace(b'"JOB"', b"%d").replace(b"RUN", b"%x").replace(b'"UID"', b"%d")
    return b"".join(form % (job, job, uids[job % len(uids)]) for job in range(first, first + count))


def jobs(text):
    return [report["job"] for report in map(json.loads, text.splitlines()) if "job" in report]


def bytes_read(io):
    return int(re.search(r"rchar: (\d+)", io)[1])


def ask(node, options, **more):
    """Runs `pinfold report`. The result has the number of bytes that it `read`."""
    counter = ["sh", "-c", '"$@"; status=$?; cat /proc/$$/io >"$0"; exit $status', node.dir / "io"]
    done = node.pinfold(f"report --json {options}", via=counter, **more)
    done.read = bytes_read((node.dir / "io").read_text())
    return done


def indexes(node):
    return list(node.state_dir.glob("index-*/*"))


def append(path, content):
    with open(path, "ab") as file:
        file.write(content)


@pytest.fixture
def spool_dir(node):
    """Not the harness's own, whose every report it would check against the schema."""
    path = node.dir / "history"
    path.mkdir(0o700)
    node.configure(spool_dir=path)
    yield path
    shutil.rmtree(path)


@pytest.fixture
def spool(node, spool_dir):
    """Jobs 0 to 2999 in three generations of 4 MiB, one for each of the days 1 to 3. Indexed."""
    path = spool_dir / "reports.jsonl"
    Path(f"{path}.2.gz").write_bytes(gzip.compress(history(0, 1000, day=1), 0))
    Path(f"{path}.1").write_bytes(history(1000, 1000, day=2))
    path.write_bytes(history(2000, 1000, day=3))
    assert ask(node, "--job 1500").read > 11 * MIB
    return path


def test_a_job_or_a_day_is_found_without_reading_the_rest(node, spool):
    for job in 3, 1500, 2999:
        done = ask(node, f"--job {job}")
        assert jobs(done.out) == [job] and done.read < MIB / 2
    assert ask(node, "--job 3000", status=1).read < MIB / 2
    done = ask(node, "--since 2026-01-02 --until 2026-01-03")
    assert jobs(done.out) == list(range(1000, 2000)) and done.read < 4.5 * MIB


def test_the_index_outlives_appends_and_rotation_and_forgets_what_is_gone(node, spool):
    append(spool, history(3000, 10))
    done = ask(node, "--job 3005")
    assert jobs(done.out) == [3005] and done.read < MIB / 2

    for old, new in (".2.gz", ".3.gz"), (".1", ".2"), ("", ".1"):
        os.rename(f"{spool}{old}", f"{spool}{new}")
    spool.write_bytes(history(3010, 10))
    for job in 1500, 3005, 3015:
        done = ask(node, f"--job {job}")
        assert jobs(done.out) == [job] and done.read < MIB / 2

    [index] = indexes(node)
    size = index.stat().st_size
    os.remove(f"{spool}.3.gz")
    assert ask(node, "--job 3", status=1).read < MIB / 2
    assert index.stat().st_size < 0.7 * size


def test_old_files_of_a_delivery_directory_are_not_even_opened(node):
    for day in range(1, 11):
        for host in range(10):
            path = node.scratch / f"node{host}.2026-01-{day:02}.jsonl"
            path.write_bytes(history(day * 1000 + host * 10, 10, day))
            os.utime(path, (0, 0))
    before = sorted(node.scratch.iterdir())
    assert jobs(ask(node, "--job 7042 .").out) == [7042]
    others_fail = fault("EIO", "open", "*-0[1-689].jsonl")
    assert jobs(ask(node, f"--job 7042 {node.scratch}", env=others_fail).out) == [7042]
    day = ask(node, "--since 2026-01-07 --until 2026-01-08 .", env=others_fail)
    assert len(jobs(day.out)) == 100
    assert "Input/output error" in ask(node, "--job 6042 .", env=others_fail, status=1).err
    assert sorted(node.scratch.iterdir()) == before


def test_no_change_to_the_files_or_to_the_index_changes_an_answer(node, spool_dir):
    chance = random.Random(1)
    plain = node.dir / "without.toml"
    plain.write_text(f'state_dir = "/dev/null/state"\nspool_dir = "{spool_dir}"\n')
    live, older = spool_dir / "reports.jsonl", spool_dir / "reports.jsonl.1"
    packed = spool_dir / "reports.jsonl.2.gz"

    def some():
        return history(chance.randrange(100, 130), 70, chance.randrange(1, 4))

    def edit_in_place(path):
        times = path.stat()
        with open(path, "r+b") as file:
            content = file.read()
            file.seek(0)
            file.write(re.sub(rb'"job":1([45])', rb'"job":2\1', content))
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))

    def damage_index():
        for index in indexes(node):
            content = bytearray(index.read_bytes())
            for _ in range(3):
                content[chance.choice([1, -1]) * chance.randrange(min(len(content), 3000))] ^= 0x55
            index.write_bytes(content)

    half = history(150, 1, 2)
    changes = [
        lambda: append(live, some()),
        lambda: append(live, half[:100]),
        lambda: append(live, half[100:] + some()),
        lambda: append(live, b"\n \r\n\xef\xbb\xbf" + some() + b"junk\n" * 120 + some()[:-1]),
        lambda: append(live, b"\n" + jsonl(made_up(150, ended=None), made_up(150 + 2**32),
                                           made_up(7, labels={"array_task": "150_1"}))),
        lambda: os.truncate(live, live.stat().st_size // 2),
        lambda: live.write_bytes(some() + some()),
        lambda: edit_in_place(live),
        lambda: edit_in_place(older),
        lambda: (packed.write_bytes(gzip.compress(older.read_bytes(), 1)), live.rename(older),
                 live.write_bytes(some())),
        lambda: append(packed, gzip.compress(some(), 1)),
        lambda: os.truncate(packed, packed.stat().st_size - 20),
        lambda: (older.unlink(), older.write_bytes(b"junk\n" + some())),
        damage_index]
    older.write_bytes(some() + b"x" * 9 * MIB + b"\n" + some())
    packed.write_bytes(gzip.compress(some()))
    live.write_bytes(some())
    for step, change in enumerate(changes + chance.sample(changes * 2, 2 * len(changes))):
        change()
        for options in "--job 150", "--job 250", "--since 2026-01-02 --until 2026-01-03 --csv":
            answers = [node.pinfold(f"report {options}", status=None, env=env)
                       for env in ({}, {"PINFOLD_CONFIG": str(plain)})]
            with_index, without = ((a.returncode, a.err, a.out) for a in answers)
            assert with_index == without, (step, changes.index(change), options)
        assert indexes(node)


@pytest.mark.parametrize("damage", [
    lambda content: b"", lambda content: content[:-1], lambda content: bytes(len(content)),
    lambda content: bytes(len(content) - 1000) + content[-1000:],
    lambda content: content[:-16] + b"\2" + content[-15:]],
    ids=["empty", "cut", "zeros", "rows", "a later version"])
def test_a_damaged_index_is_rebuilt(node, spool, damage):
    [index] = indexes(node)
    index.write_bytes(damage(index.read_bytes()))
    # The first reader may find the damage only after it has passed some of the files.
    answers = [ask(node, "--job 1500") for _ in range(3)]
    assert [(jobs(done.out), done.err) for done in answers] == [([1500], "")] * 3
    assert answers[0].read > 3 * MIB and answers[-1].read < MIB / 2


def test_an_index_that_cannot_be_written_is_done_without(node, spool):
    [index] = indexes(node)
    index.unlink()
    done = ask(node, "--job 1500", env=fault("ENOSPC", "write", "*/index-*"))
    assert jobs(done.out) == [1500] and "pinfold:" not in done.err
    assert not indexes(node)


def test_only_a_private_index_is_used(node, spool):
    [index] = indexes(node)
    assert [stat.S_IMODE(path.stat().st_mode) for path in (index.parent, index)] == [0o700, 0o600]
    index.parent.chmod(0o777)
    assert ask(node, "--job 1500").read > 11 * MIB


def test_an_index_that_nobody_uses_is_removed(node, spool):
    [used] = indexes(node)
    for name in "1.v1", "2.v2", ".1.v1.77", used.name:
        (used.parent / name).touch()
        os.utime(used.parent / name, (0, time.time() - 31 * 86400))
    ask(node, "--job 1500")
    ask(node, f"--job 2500 {spool}")
    assert len(indexes(node)) == 2 and used.exists()


def test_unused_indexes_are_looked_for_once_however_many_files_are_named(node, spool):
    """Each named file has an index, so a look at all indexes for each would take very long."""
    unused = indexes(node)[0].with_name("1.v1")
    os.mkfifo(node.scratch / "pause")
    reader = node.spawn(f"report --json --job 2500 {spool}.1 pause {spool}")
    with open(node.scratch / "pause", "wb"):
        unused.touch()
        os.utime(unused, (0, 0))
    assert jobs(reader.ends().out) == [2500]
    assert len(indexes(node)) == 4 and unused.exists()


def test_readers_build_the_index_side_by_side_while_reports_arrive(node, spool):
    indexes(node)[0].unlink()
    readers = {}
    for job in range(3000, 3008):
        append(spool, history(job, 1))
        readers[job] = node.spawn(f"report --json --job {job}")
    for job, reader in readers.items():
        assert jobs(reader.ends().out) == [job]
    assert len(indexes(node)) == 1
    for job in readers:
        assert jobs(ask(node, f"--job {job}").out) == [job]


class CountingAgent(Agent):
    def read(self):
        return bytes_read(proc_file(self.process.pid, "io"))

    def await_index(self):
        """Waits until the background thread has read something and has gone to sleep."""
        counts = [0]

        def sleeps():
            for thread in Path(f"/proc/{self.process.pid}/task").iterdir():
                if proc_file(thread.name, "comm") == "pinfold-index\n":
                    counts.append(bytes_read((thread / "io").read_text()))
                    return state_of(thread.name) == "S" and counts[-1] == counts[-2] > 0
        wait_until(sleeps)

    def page(self, node, query):
        """The jobs, `next`, and the bytes that the agent read for them."""
        before = self.read()
        text = node.call("curl", "-sf", "--unix-socket", self.path,
                         f"http://localhost/v1/reports?{query}").out
        return jobs(text), json.loads(text.splitlines()[-1])["next"], self.read() - before


@as_root
def test_a_user_gets_one_job_of_nine_generations_from_the_agent_at_once(node, spool_dir):
    uids = [4100, *range(5000, 5999)]
    for age in range(9):
        content = history((8 - age) * 10_000, 10_000, uids=uids)
        assert len(content) >= 39 * MIB
        (spool_dir / f"reports.jsonl.{age}".removesuffix(".0")).write_bytes(content)
    agent = CountingAgent(node)
    # The first question meets the agent while it builds the index.
    assert "Job 89000.1" in node.pinfold("report --job 89000", **ADA).out

    def cost(options, wanted):
        before = agent.read()
        done = node.pinfold(f"report --json {options}", status=0 if wanted else 1, **ADA)
        assert jobs(done.out) == wanted
        return agent.read() - before
    agent.await_index()
    # Of two readers that save at the same moment one loses, and the next makes up for that.
    cost("--job 0", [0])
    assert cost("--job 45000", [45000]) < MIB
    assert cost("--job 45001", []) < MIB
    assert cost("", list(range(0, 90_000, 1000))) < 12 * MIB


def test_the_agent_indexes_the_spool_unasked_and_leaves_the_delivery_directory_alone(node, spool):
    indexes(node)[0].unlink()
    (node.scratch / "node1.2026-01-05.jsonl").write_bytes(history(0, 5000))
    node.configure(delivery={"directory": node.scratch})
    agent = CountingAgent(node)
    agent.await_index()
    found, _, read = agent.page(node, "job=1500")
    assert found == [1500] and read < MIB / 2
    assert agent.page(node, "job=1500&source=delivery")[2] > 19 * MIB
    found, _, read = agent.page(node, "job=1500&source=delivery")
    assert found == [1500] and read < MIB / 2


def test_each_page_goes_on_where_the_last_one_ended(node, spool):
    append(spool, history(3000, 3000) + history(0, 10, day=1))
    agent = CountingAgent(node)
    agent.await_index()
    size = sum(path.stat().st_size for path in spool.parent.iterdir())
    before, pages, skip = agent.read(), [], 0
    while skip is not None:
        found, skip, _ = agent.page(node, f"skip={skip}")
        pages.append(found)
    assert len(pages) > 5 and sum(pages, []) == list(range(6000))
    assert agent.read() - before < 1.1 * size
    # No search waits at this place any more.
    assert agent.page(node, f"skip={len(pages[0])}")[0] == pages[1]


@as_root
def test_the_command_asks_again_while_the_agent_still_searches(node, spool_dir):
    answers = [b"503 Service Unavailable\r\nContent-Length: 0\r\n\r\n"]
    page = history(7, 1) + b'{"next":null,"unreadable_files":0}\n'
    answers.append(b"200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(page), page))
    node.configure(agent_socket=node.dir / "socket")
    with socket.create_server(str(node.dir / "socket"), family=socket.AF_UNIX) as server:
        server.settimeout(PATIENCE)
        (node.dir / "socket").chmod(0o666)
        command, requests = node.spawn("report --json", **ADA), []
        for answer in answers:
            with server.accept()[0] as client:
                requests.append(client.recv(4096))
                client.sendall(b"HTTP/1.1 " + answer)
    assert jobs(command.ends().out) == [7] and "still searching" in command.err
    assert requests[0] == requests[1]
