"""The footer of `pinfold run`. The schedulers' are tested in test/cluster."""

import re

from harness import boots

pytestmark = boots("v2")


def test_it_gives_the_advice_of_the_jobs_page_and_leaves_the_data_alone(node):
    node.configure(rules=[{"project": "taught", "footer": True}])
    request = "--mem 512M --label project=taught"
    done = node.run(request, "echo", "data")
    assert done.out == "data\n"
    *_, advice, last = done.err.splitlines()
    assert re.fullmatch(r"pinfold: advice: asked for 512 MiB, .*: ask for --mem \d+M", advice)
    command = re.fullmatch(r"pinfold: for more, run 'pinfold (report --job .*)'", last)[1]
    assert advice.removeprefix("pinfold: advice: ") in " ".join(node.pinfold(command).out.split())

    assert node.run(f"--quiet {request}", "true").err == ""
    assert len(node.run("--mem 512M", "true").err.splitlines()) == 1


def test_a_full_output_costs_neither_the_report_nor_the_status(node):
    node.configure(footer=True)
    with open("/dev/full", "w") as full:
        done = node.run("--mem 512M", "sh", "-c", "exit 3", status=3, stderr=full)
    assert done.report["exit"]["code"] == 3
