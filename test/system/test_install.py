"""What `make install` and `make dist` give, from the build at hand. See also test/package."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from harness import BUILD, boots
from harness.paths import SOURCE
from harness.reports import jsonl, made_up
from harness.sanitizers import unsanitized

pytestmark = boots("host")


def output(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def make(*arguments):
    output("env", "-u", "MAKEFLAGS", "make", "-s", "-C", BUILD, *arguments)


def files(directory):
    return {path for path in directory.rglob("*") if not path.is_dir()}


def configured(name):
    return re.search(f"^{name} = (.*)", (BUILD / "Makefile").read_text(), re.M)[1]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    stage = tmp_path_factory.mktemp("stage")
    make("install", f"DESTDIR={stage}")
    prefix = Path(f"{stage}{configured('prefix')}")
    assert files(stage) == files(prefix)
    yield prefix
    make("uninstall", f"DESTDIR={stage}")
    assert not files(stage)


@pytest.fixture(scope="module")
def commands(prefix):
    listed = output(prefix / "bin/pinfold", "--help").split("Commands:\n")[1].split("\n\n")[0]
    return [row.split()[0] for row in listed.splitlines()]


def test_an_installed_tree_finds_its_own_helpers(prefix):
    zones = output(prefix / "bin/pinfold", "zones", "--json", "--topology", "numa:2 core:2 pu:1")
    assert len(json.loads(zones)["zones"]) == 2


@unsanitized("their runtimes need more libraries")
@pytest.mark.parametrize("program", ["pinfold", "pinfold-shepherd"])
def test_a_launch_loads_no_library_but_libc_and_libm(prefix, program):
    needed = re.findall(r"NEEDED.*\[(lib.*)]", output("readelf", "-d", prefix / "bin" / program))
    assert sorted(needed) == ["libc.so.6", "libm.so.6"]


def test_every_help_has_examples_and_is_in_a_man_page(prefix, commands):
    for program in (prefix / "bin").iterdir():
        [page] = prefix.glob(f"share/man/man[18]/{program.name}.[18]")
        shown = subprocess.run(["man", "--warnings", "--nh", "--nj", "-l", page], text=True,
                               capture_output=True, env={"MANWIDTH": "200", "LC_ALL": "C.UTF-8"})
        assert shown.stderr == "" and not re.search(r"@\w+@", shown.stdout)
        text = " ".join(shown.stdout.split())
        for command in [[]] + [[name] for name in commands if program.name == "pinfold"]:
            usage, examples = output(program, *command, "--help").split("\nExamples:\n")
            options = re.findall(r"^  (--(?!config|help).*)", usage, re.M)
            assert examples.strip()
            # A help names the place where the program is, and a page where it is meant to be.
            examples = examples.replace(str(prefix), configured("prefix"))
            for line in options + examples.splitlines():
                assert " ".join(line.split()) in text, (program.name, command)


def test_help_takes_a_command(prefix):
    pinfold = prefix / "bin/pinfold"
    assert output(pinfold, "help", "report") == output(pinfold, "report", "--help")


def test_the_links_of_the_installed_manual_lead_somewhere(prefix):
    links = [page.parent / target for page in prefix.glob("share/doc/pinfold/**/*.md")
             for target in re.findall(r"]\((?!https?:)([^)#]+)", page.read_text())]
    assert links and not [link for link in links if not link.exists()]


@pytest.mark.parametrize("table", ["", "delivery", "gridengine"])
def test_the_sample_and_the_manual_have_every_key(node, prefix, table):
    (node.scratch / "odd.toml").write_text(f"{table}.odd = 1".lstrip("."))
    keys = node.refuses("config --config odd.toml").split("choose from ")[1].strip().split(", ")
    sample = (prefix / "share/pinfold/pinfold.toml").read_text()
    page = (SOURCE / f"docs/{table or 'configuration'}.md").read_text()
    for key in keys:
        assert re.search(rf"^#({key} =|\[+{key}])", sample, re.M), key
        assert re.search(rf"`\[*{key}\b|^{key} =", page, re.M), key


def test_the_samples_settings_are_valid(node, prefix):
    sample = (prefix / "share/pinfold/pinfold.toml").read_text()
    for rival in "directory", "hook":
        (node.scratch / "all.toml").write_text(re.sub(rf"(?m)^#(?! |{rival})", "", sample))
        assert node.pinfold("config --config all.toml cgroup_root").out == "/pinfold\n"


def offered(prefix, line):
    script = 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _pinfold; echo ${COMPREPLY[@]}'
    return sorted(output("bash", "-c", script, prefix / "share/bash-completion/completions/pinfold",
                         prefix / "bin/pinfold", *line.split(" ")).split())


def test_completion_knows_every_command(prefix, commands):
    assert offered(prefix, "") == sorted(commands + ["--config", "--help", "--version"])


@pytest.mark.parametrize("line, offers", [
    ("rep", "report"), ("--config x re", "release-gpus report resume"),
    ("report --s", "--since --split --sum"), ("report --wasters --sp", "--split"),
    ("report --sum ", "account host month name project queue user"),
    ("report --outcome = o", "ok oom"),
    ("run --strategy ", "pack spread"), ("run --user roo", "root"), ("run --mem ", ""),
    ("run --quiet --core", "--cores"), ("run -- ls --core", "")])
def test_completion(prefix, line, offers):
    assert offered(prefix, line) == offers.split()


def test_rotation_loses_no_report_whatever_the_sites_defaults(node, prefix):
    rules = (prefix / "share/pinfold/pinfold.logrotate").read_text()
    spool = node.spool_dir / "reports.jsonl"
    node.spool_dir.mkdir(0o755)
    config = node.dir / "logrotate.conf"
    config.write_text("rotate 2\nmaxage 1\ncreate\ndateext\ncopytruncate\n" +
                      rules.replace(f"{configured('prefix')}/var/spool/pinfold", str(spool.parent)))
    config.chmod(0o644)
    for job in range(0, 24, 2):
        with spool.open("ab", buffering=0) as writer:
            writer.write(jsonl(made_up(job)))
            node.call("/usr/sbin/logrotate", "--force", "--state", node.dir / "rotated", config)
            writer.write(jsonl(made_up(job + 1)))
        node.call("touch", "-d", "2001-01-01", *node.spool_dir.iterdir())
    assert (node.spool_dir / "reports.jsonl.12.gz").exists()
    read = node.pinfold("report --json").out.splitlines()
    assert [json.loads(line)["job"] for line in read] == list(range(24))


def test_the_tarball_holds_every_tracked_file(tmp_path):
    make("distdir", f"distdir={tmp_path}/dist")
    listing = ["git", "ls-files"] if (SOURCE / ".git").exists() else ["cat", "MANIFEST"]
    tracked = set(output(*listing, cwd=SOURCE).splitlines())
    shipped = {str(path.relative_to(tmp_path / "dist")) for path in files(tmp_path / "dist")}
    assert tracked | {"configure"} <= shipped
    assert not [name for name in shipped if name.endswith((".o", ".lo", ".pyc"))]


def test_every_program_has_the_packages_version(prefix):
    version = re.match(r"pinfold \((.*?)\)", (SOURCE / "debian/changelog").read_text())[1]
    for program in (prefix / "bin").iterdir():
        assert output(program, "--version") == f"{program.name} {version}\n"
