"""The C interface as `make install` leaves it. test/package tries the package and a new prefix."""

import json

from harness import BUILD, MIB, boots, unsanitized
from harness.strays import stray, strays_live

pytestmark = boots("v2")

STAGE = BUILD / "test/installed/usr/local"


@unsanitized("that build has no Slurm plugin")
def test_the_example_runs_a_job_beside_the_slurm_plugin(node, user):
    assert (STAGE / "lib/pinfold/spank_pinfold.so").is_file()
    done = node.call("unshare", "--mount", "sh", "-ec", 'mount --bind "$0" /usr/local; exec "$@"',
                     STAGE, "installed-execd", 42, user, 1, 64, *stray(node, "daemon"),
                     env={"LD_LIBRARY_PATH": "/usr/local/lib"})
    daemon, report = map(json.loads, done.out.splitlines())
    assert report == node.report()
    assert (report["user"], report["exit"]["code"]) == (user, 0)
    assert report["grant"]["memory_bytes"] == 64 * MIB
    assert [rogue["pid"] for rogue in report["rogues"]["processes"]] == [daemon]
    assert not strays_live(node)
