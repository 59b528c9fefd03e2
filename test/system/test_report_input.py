"""What `pinfold report` makes of files as they come: many, compressed, edited and damaged."""

import bz2
import gzip
import json
import lzma
import os
import pty
import select
import subprocess

import pytest

from harness import MIB, boots, wait_until
from harness.reports import jsonl, made_up

pytestmark = boots("host")

A, B, C = (jsonl(made_up(job)) for job in (1, 2, 3))
BOM = b"\xef\xbb\xbf"


def jobs(done):
    return [json.loads(line)["job"] for line in done.out.splitlines()]


@pytest.fixture
def read(node):
    def read(content, options="--json", **more):
        (node.scratch / "in.jsonl").write_bytes(content)
        return node.pinfold(f"report {options} in.jsonl", **more)
    return read


def nested(levels):
    """Report B, so many levels deep."""
    return B[:-2] + b',"x":' + b"[" * (levels - 1) + b"1" + b"]" * (levels - 1) + b"}\n"


CLEAN = {
    "a BOM in each part": BOM + A + BOM + B + C,
    "CRLF": (A + B + C).replace(b"\n", b"\r\n"),
    "blank lines": b"\n \t\n" + A + b"\r\n\n" + B + C + b"\n ",
    "no last line end": A + B + C[:-1],
    "unknown members": A + jsonl(made_up(2, new={"job": [7]}, cpu__new="x")) + C,
    "sorted and spaced": A + json.dumps(json.loads(B), sort_keys=True).encode() + b"\n" + C,
    "counts as doubles": A + jsonl(made_up(2.0, uid=4100.0, grant__memory_bytes=2.0**33)) + C,
    "another time zone": A + jsonl(made_up(2, started="2026-01-05 14:30:00+05:30",
                                           ended="2026-01-05T05:00:00.0-0500")) + C,
    "the deepest nesting": A + nested(64) + C,
    "a long line": A + jsonl(made_up(2, new="x" * 7 * MIB)) + C,
    "delivered twice": A + B + A + C + B,
    "gzip in two members": gzip.compress(A) + gzip.compress(B + C),
}


@pytest.mark.parametrize("form", CLEAN)
def test_other_forms_read_as_clean_ones(read, form):
    for options in "--sum user --json --since 2026-01-05T10:00", "":
        done = read(CLEAN[form], options)
        assert (done.out, done.err) == (read(A + B + C, options).out, "")
    page = read(CLEAN[form], "--job 2").out
    assert "2026-01-05T09:00:00.000Z to 2026-01-05T10:00:00.000Z" in page and "of 8 GiB" in page


BAD = {
    "torn": (B[:200] + b"\n", "incomplete"),
    "zeros after a crash": (b"\0" * 4096 + b"\n", "not JSON"),
    "a log's line": (b"Jan  5 09:00:00 node1 sshd[1]: hello\n", "not JSON"),
    "other JSON": (b'{"level": "info"}\n', "has no schema"),
    "an array": (b"[1]\n", "not a report"),
    "not UTF-8": (B.replace(b"ada", b"ad\xe9"), "UTF-8"),
    "a later schema": (jsonl(made_up(schema=2)), "later Pinfold"),
    "text for a number": (jsonl(made_up(wall_seconds="60")), "wall_seconds"),
    "a negative time": (jsonl(made_up(cpu__user_seconds=-1)), "user_seconds"),
    "an unknown reason": (jsonl(made_up(exit__reason="EXITED")), "exit.reason"),
    "no time": (jsonl(made_up(ended="01/05/2026")), "ended"),
    "a vast CPU list": (jsonl(made_up(grant__cpus="1-4294967294")), "cpus"),
    "too deep": (nested(65), "deeper than 64"),
    "far too deep": (b"[" * MIB + b"]" * MIB + b"\n", "deeper than 64"),
    "too long": (b"x" * 9 * MIB + b"\n", "longer than 8 MiB"),
}


@pytest.mark.parametrize("fault", BAD)
def test_a_bad_line_is_named_and_the_rest_is_read(read, fault):
    line, cause = BAD[fault]
    done = read(A + b"\n" + line + C + b"{")
    first, second = done.err.splitlines()
    assert first.startswith("pinfold: in.jsonl:3: skipped") and cause in first
    assert second.startswith("pinfold: in.jsonl:5: skipped")
    assert jobs(done) == [1, 3]


def test_a_foreign_file_does_not_fill_the_screen(read):
    warnings = read(b"x\n" * 1000, status=1).err.splitlines()
    assert len(warnings) == 102 and "900 more lines" in warnings[-2]


@pytest.mark.parametrize("content", [
    json.dumps([made_up()]).encode(), json.dumps(made_up(), indent=2).encode(),
    (A + B).replace(b"\n", b"\r")], ids=["an array", "indented", "CR"])
def test_json_in_another_layout_gets_a_remedy(read, content):
    assert "jq -c" in read(content, status=1).err.splitlines()[-1]


def test_no_file_of_a_directory_is_left_out_in_silence(node):
    assert "holds no file" in node.pinfold("report .").err
    (node.scratch / "reports.jsonl.2.xz").write_bytes(lzma.compress(A))
    (node.scratch / "reports.jsonl.3.bz2").write_bytes(bz2.compress(A))
    warnings = node.pinfold("report .", status=1).err
    assert "2.xz is not a report file" in warnings and "3.bz2 is not a report file" in warnings


MANY = jsonl(*(made_up(job, command=f"{job ** 30:x}") for job in range(2000)))


@pytest.mark.parametrize("convert", [
    lzma.compress, bz2.compress, lambda text: gzip.compress(gzip.compress(text)),
    lambda text: text.decode().encode("utf-16")], ids=["xz", "bzip2", "gzip twice", "UTF-16"])
def test_a_binary_file_gets_one_message_and_fails_beside_a_good_one(node, read, convert):
    (node.scratch / "good.jsonl").write_bytes(B)
    done = read(convert(MANY), "--json good.jsonl", status=1)
    [message] = done.err.splitlines()
    assert "in.jsonl is not a report file" in message and "UTF-8, plain or gzipped" in message
    assert jobs(done) == [2]


def test_reports_after_a_damaged_start_are_read(read):
    done = read(b"\xff\xfe\0\n" * 200 + A)
    assert jobs(done) == [1] and "in.jsonl:1: skipped" in done.err and "100 more" in done.err


def test_a_file_that_cannot_be_read_to_its_end_is_named(node, read):
    done = read(gzip.compress(A + B) + gzip.compress(C)[:50], status=1)
    assert jobs(done) == [1, 2] and "in.jsonl:3: the compressed data is incomplete" in done.err
    assert "iconv" in read(A.decode().encode("utf-16"), status=1).err
    assert "has no end" in node.pinfold("report /dev/zero", status=1).err


def test_equal_run_ids_of_different_jobs_or_hosts_both_count(read):
    same = {"run_id": "6f1c0e52a9d4"}
    assert jobs(read(jsonl(made_up(1, **same), made_up(1, host="b", **same),
                           made_up(2, **same)))) == [1, 1, 2]


def test_a_directory_is_read_with_all_beneath_it(node):
    top = node.scratch / "shared"
    files = {"a/reports.jsonl.10.gz": 1, "a/reports.jsonl.2.gz": 2, "a/reports.jsonl.1": 3,
             "a/reports.jsonl": 4, "b/c/x.jsonl-20260105.gz": 5, "b/c/y.json": 6,
             "b/.half-written.jsonl": 0, "b/notes.txt": 0, "b/z.jsonl.tmp": 0}
    for name, job in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        line = jsonl(made_up(job))
        (top / name).write_bytes(gzip.compress(line) if name.endswith(".gz") else line)
    os.mkfifo(top / "pipe.jsonl")
    (top / "loop").symlink_to(".")
    done = node.pinfold("report --json", top, top / "a/reports.jsonl")
    assert (jobs(done), done.err) == ([1, 2, 3, 4, 5, 6], "")


def test_the_spool_is_the_default(node):
    assert node.pinfold("report --json").out == ""
    node.spool_dir.mkdir()
    (node.spool_dir / "reports.jsonl.2.gz").write_bytes(gzip.compress(A))
    (node.spool_dir / "reports.jsonl").write_bytes(B)
    assert jobs(node.pinfold("report --json")) == [1, 2]


def test_rotation_during_a_reading_hides_nothing(node):
    node.spool_dir.mkdir()
    current, last = node.spool_dir / "reports.jsonl", node.spool_dir / "reports.jsonl.1"
    last.write_bytes(jsonl(*map(made_up, range(1000))))
    current.write_bytes(jsonl(made_up(1000)))
    os.utime(node.spool_dir, (0, 0))
    reading = node.spawn("report --json", stdout=subprocess.PIPE)
    first = reading.stdout.readline()  # the full pipe now holds it within the older file
    last.rename(node.spool_dir / "reports.jsonl.2")
    current.rename(last)
    assert [json.loads(line)["job"] for line in [first, *reading.stdout]] == list(range(1001))
    reading.ends()


def test_a_long_read_shows_progress_on_a_terminal(node):
    ours, theirs = pty.openpty()
    reading = node.spawn("report --sum user -", stdin=subprocess.PIPE, stderr=theirs,
                         env={"TERM": "xterm"})

    def feed():
        reading.stdin.write(A * 4096)
        return select.select([ours], [], [], 0)[0]
    wait_until(feed)
    assert b"reports in 1 file" in os.read(ours, 4096)
    assert reading.release().out.splitlines()[1].split()[:2] == ["ada", "1"]
    os.close(ours)
    os.close(theirs)
