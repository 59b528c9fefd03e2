"""The lint that keeps the core and the adapters apart."""

import pytest

from harness import SOURCE, boots

pytestmark = boots("host")

CHECK = SOURCE / "scripts/check-layers"


def test_the_sources_pass(node):
    assert node.call(CHECK).out == ""


@pytest.mark.parametrize("path, line", [
    ("execd_plugin/pam/session.cpp", "ledger::Record record;"),
    ("execd_plugin/pam/session.cpp", "cgroup::is_frozen(tree);"),
    ("execd_plugin/pam/session.cpp", "using namespace pinfold::cgroup;"),
    ("execd_plugin/pam/session.cpp", "run.internals().save();"),
    ("execd_plugin/pam/session.h", "job.progress().killed = true;"),
    ("execd_plugin/pam/session.h", '#include "job/job.h"'),
    ("execd_plugin/pam/session.h", '#include "src/cgroup/tree.h"'),
    ("src/job/start.cpp", '#include "execd_plugin/slurm/note.h"'),
    ("shepherd/spawn.cpp", '#include "../execd_plugin/gridengine/spool.h"'),
    ("src/config/keys.cpp", "gridengine::check_table(table);")])
def test_a_line_that_crosses_the_boundary_is_named(node, path, line):
    for folder in "execd_plugin/pam", "src/job", "src/config", "shepherd":
        (node.scratch / folder).mkdir(parents=True)
    (node.scratch / "execd_plugin/pam/fine.h").write_text('#include "job/lifecycle.h"\n')
    node.call(CHECK, node.scratch)
    (node.scratch / path).write_text(line + "\n")
    assert f"{path}:1:{line}" in node.call(CHECK, node.scratch, status=1).out
