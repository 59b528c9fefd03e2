"""What configure says on a host that lacks something."""

import subprocess

from harness import boots
from harness.paths import SOURCE

pytestmark = boots("host")


def refusal(directory, headers, *options):
    """Runs configure with these headers in front of the system's."""
    for name, text in headers.items():
        (directory / name).parent.mkdir(exist_ok=True)
        (directory / name).write_text(text + "\n")
    done = subprocess.run([SOURCE / "configure", "--quiet", f"CPPFLAGS=-I{directory}", *options],
                          cwd=directory, capture_output=True, text=True)
    assert done.returncode == 1, done.stderr
    return done.stderr


def test_every_missing_or_old_library_is_named_with_its_package(tmp_path):
    said = refusal(tmp_path, {"boost/version.hpp": "#define BOOST_VERSION 106600",
                              "hwloc.h": "#define HWLOC_API_VERSION 0x10b00",
                              "simdjson.h": "#include <no-such-header>"})
    named = [line.split()[0].rstrip(":") for line in said.splitlines() if line.startswith("  ")]
    assert named == ["Boost", "hwloc", "simdjson"]
    assert "Boost 1.74 or later: install libboost-dev (Debian, Ubuntu) or boost-devel" in said


def test_an_old_compiler_is_named_alone(tmp_path):
    said = refusal(tmp_path, {"version": "", "zlib.h": "#error"})
    assert "GCC 11" in said and "gcc-toolset" in said and "zlib" not in said


def test_an_old_slurm_is_named(tmp_path):
    headers = {"slurm/spank.h": "", "slurm/slurm.h": "#define SLURM_VERSION_NUMBER 0x150808"}
    assert "Slurm 22.05 or later" in refusal(tmp_path, headers, "--with-slurm")
