"""A job survives the memory that it is advised to ask for, and is not advised far too much."""

from pathlib import Path

import pytest

from harness import MIB, boots, kernel, long_on
from harness.workloads import PLENTY, WORKLOADS, Workload, advice, data, next_step, prepared, run

pytestmark = boots("needs-v2", "needs-v1")
GENERATIONS = Path("/sys/kernel/mm/lru_gen/enabled")


@pytest.fixture(autouse=True)
def two_lists():
    """The kernel's classic way to age pages, which newer kernels no longer start with."""
    if GENERATIONS.exists():
        GENERATIONS.write_text("n")


def marks_of(name):
    """CI runs each way to use memory on v2, and one of each kind of memory on v1."""
    if name in ("sort", "xz", "SQLite"):  # more real programs, beside Python and Java
        return [long_on()]
    return [] if name in ("spike", "mapped file", "streamed file") else [long_on("needs-v1")]


@pytest.mark.parametrize("name", [pytest.param(name, marks=marks_of(name)) for name in WORKLOADS])
def test_the_advised_memory_is_enough_and_not_far_more(node, disk, name):
    workload = WORKLOADS[name]
    with prepared(workload, disk) as directory:
        first = run(node, workload, directory, PLENTY)
        advised = advice(node, first)
        second = run(node, workload, directory, advised)
    print(advised, first["memory"], second["memory"])
    assert (first["outcome"], second["outcome"]) == ("ok", "ok")
    # The kernel's count of a process's mapped pages can lag by 4 MiB.
    assert first["memory"]["needed_bytes"] >= (workload.need - 4 * workload.warm) * MIB
    assert "needed_doubt" not in first["memory"]
    if kernel.RELEASE >= (6, 0):  # before that, v1 does not count them
        assert second["memory"]["refault_bytes"] <= advised * MIB / 10
    assert advised <= next_step(2 * workload.need)


@long_on("needs-v1")
def test_the_advice_leaves_room_for_a_large_read_ahead(node, disk):
    setting = Path("/sys/block/vda/queue/read_ahead_kb")
    before, workload = setting.read_text(), WORKLOADS["streamed file"]
    with prepared(workload, disk) as directory:
        try:
            setting.write_text("16384")
            first = run(node, workload, directory, PLENTY)
            advised = advice(node, first)
            second = run(node, workload, directory, advised)
        finally:
            setting.write_text(before)
    assert 48 * MIB <= first["memory"]["needed_bytes"] and advised <= 96
    if kernel.RELEASE >= (6, 0):
        assert second["memory"]["refault_bytes"] <= advised * MIB / 10


@long_on("needs-v1")
def test_a_program_that_streams_after_another_has_ended_does_not_raise_the_need(node, disk):
    workload = Workload(16, f"use fill 16 sleep 1500; {data(320)}; sleep 1")
    with prepared(workload, disk) as directory:
        assert advice(node, run(node, workload, directory, PLENTY)) == 32


@long_on("needs-v1")
def test_a_file_that_a_live_process_has_unmapped_still_counts(node, disk):
    script = ("import mmap, time; time.sleep(1); file = open('data', 'r+b');"
              "mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE).close();"
              "time.sleep(2)")
    workload = Workload(64, f'/usr/bin/python3 -S -c "{script}"', data(64))
    with prepared(workload, disk) as directory:
        assert run(node, workload, directory, PLENTY)["memory"]["needed_bytes"] >= 64 * MIB


def test_a_job_that_was_short_of_memory_is_not_told_to_ask_for_less(node, disk):
    workload = Workload(96, "use" + " read data" * 3, data(96))
    with prepared(workload, disk) as directory:
        report = run(node, workload, directory, 64)
    assert report["memory"]["needed_doubt"] == "pressure"
    assert report["memory"]["needed_bytes"] >= 63 * MIB
    assert advice(node, report) == PLENTY


def test_a_job_too_short_to_measure_gets_the_kernels_peak(node):
    memory = node.run("--mem 256M", "use", "fill", "40").report["memory"]
    assert memory["needed_bytes"] >= memory["peak_bytes"] >= 40 * MIB


def test_a_kernel_that_does_not_mark_reused_pages_gives_the_safe_figure(node, disk):
    if not GENERATIONS.exists():
        pytest.skip("this kernel has no multi-generational LRU")
    GENERATIONS.write_text("y")
    workload = WORKLOADS["re-read file"]
    with prepared(workload, disk) as directory:
        report = run(node, workload, directory, PLENTY)
    assert report["memory"]["needed_doubt"] == "unmarked_pages"
    assert report["memory"]["needed_bytes"] >= workload.need * MIB
    assert "to be safe" in node.pinfold(f"report --job {report['job']}").out


def test_a_spike_counts_when_another_process_finishes_the_job(node):
    node.start("7.1", "--mem 256M")
    node.pinfold("join --job 7.1 -- use sleep 2300 fill 40 free -")
    memory = node.finish("7.1")["memory"]
    assert 40 * MIB <= memory["needed_bytes"] <= 60 * MIB and "needed_doubt" not in memory
