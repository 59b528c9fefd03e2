"""plan and zones, on synthetic machines and on XML that is written here."""

import json
import os
import re
from pathlib import Path

import pytest

from harness import NUMA, boots, id_set, unsanitized

GIB = 1 << 30
TWO_NODES = "numa:2(memory=8GiB) core:4 pu:2"
host = boots("host")


def mask(ids):
    return hex(sum(1 << number for number in ids))


def machine_xml(nodes, distances=None):
    """A package for each node, which is a dict of `id`, `cpus`, `gib` and optionally `gpus` (PCI
    bus numbers), `huge` (pages of 2 MiB), `slow` (the id of an NVM node beside it) and
    `hbm` (the id of a node that is its first GPU's memory)."""
    def tag(kind, index, cpus, ids, inner="", more=""):
        return (f'<object type="{kind}" os_index="{index}" cpuset="{mask(cpus)}" '
                f'complete_cpuset="{mask(cpus)}" nodeset="{mask(ids)}" '
                f'complete_nodeset="{mask(ids)}" {more}>\n{inner}</object>\n')

    def gpu(bus):
        return (f'<object type="PCIDev" pci_busid="0000:{bus:02x}:00.0" '
                'pci_type="0302 [10de:1db8] [0000:0000] a1">\n'
                f'<object type="OSDev" name="cuda{bus}" osdev_type="5">\n'
                '<info name="CUDAGlobalMemorySize" value="16777216"/>\n</object>\n'
                f'<object type="OSDev" name="nvml{bus}" osdev_type="5">\n'
                f'<info name="NVIDIAUUID" value="GPU-{bus}"/>\n</object>\n</object>\n')

    body, all_cpus, all_ids = "", [], []
    for package, node in enumerate(nodes):
        cpus, ids = node["cpus"], [node[key] for key in ("id", "slow", "hbm") if key in node]
        pages = ('<page_type size="4096" count="0"/>\n'
                 f'<page_type size="2097152" count="{node.get("huge", 0)}"/>\n')
        inner = tag("NUMANode", ids[0], cpus, ids[:1], pages, f'local_memory="{node["gib"] * GIB}"')
        if "slow" in node:
            inner += tag("NUMANode", node["slow"], cpus, [node["slow"]],
                         more=f'subtype="NVM" local_memory="{64 * GIB}"')
        if "hbm" in node:
            inner += tag("NUMANode", node["hbm"], cpus, [node["hbm"]],
                         f'<info name="PCIBusID" value="0000:{node["gpus"][0]:02x}:00.0"/>\n',
                         f'subtype="GPUMemory" local_memory="{96 * GIB}"')
        for core, cpu in enumerate(cpus):  # core ids repeat across packages
            inner += tag("Core", core, [cpu], ids, tag("PU", cpu, [cpu], ids))
        body += tag("Package", package, cpus, ids, inner + "".join(map(gpu, node.get("gpus", []))))
        all_cpus += cpus
        all_ids += ids
    body = tag("Machine", 0, all_cpus, all_ids, body,
               f'allowed_cpuset="{mask(all_cpus)}" allowed_nodeset="{mask(all_ids)}"')
    if distances:
        indexes, values = ("".join(f"{n} " for n in numbers) for numbers in (all_ids, distances))
        body += (f'<distances2 type="NUMANode" nbobjs="{len(all_ids)}" kind="5" indexing="os">\n'
                 f'<indexes length="{len(indexes)}">{indexes}</indexes>\n'
                 f'<u64values length="{len(values)}">{values}</u64values>\n</distances2>\n')
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<topology version="2.0">\n{body}</topology>\n'


def write(node, name, content):
    path = node.scratch / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def xml(node, *nodes, distances=None):
    return write(node, "machine.xml", machine_xml(nodes, distances))


def plan(node, topology, request, status=0):
    done = node.pinfold(f"plan --json {request} --topology", topology, status=status)
    return [json.loads(line) for line in done.out.splitlines()]


def zones(node, *arguments, **options):
    """Each zone's costs, resources and attributes, all by name."""
    document = json.loads(node.pinfold("zones --json", *arguments, **options).out)
    return {zone["name"]: {entry["name"]: entry.get("value") if "value" in entry else
                           (entry["capacity"], entry["allocatable"], entry["available"])
                           for entry in zone["costs"] + zone["resources"] + zone["attributes"]}
            for zone in document["zones"]}


def save_zones(node, name, topology, **available):
    """Saves a host's zones, with what is available of some resources on each node."""
    document = json.loads(node.pinfold("zones --json --topology", topology).out) | {"host": name}
    for index, zone in enumerate(document["zones"]):
        for resource in zone["resources"]:
            if resource["name"] in available:
                resource["available"] = available[resource["name"]][index]
    return write(node, f"{name}.json", json.dumps(document))


@host
def test_a_machine_fills_exactly_with_local_memory(node):
    machine = "numa:2(memory=8GiB indexes=0,8) core:2 pu:2(indexes=0,4,1,5,2,6,3,7)"
    *grants, last = plan(node, machine, "--count 9 --cores 1 --mem 1G", status=1)
    assert [(grant["cpus"], grant["mems"]) for grant in grants] == [
        ("0,4", "0"), ("1,5", "0"), ("2,6", "8"), ("3,7", "8")]
    assert grants[3]["memory_by_node"] == {"8": GIB}
    assert list(last) == ["refused"] and "cores: 1 asked for, 0 free" in last["refused"]
    assert not node.state_dir.exists()


@host
def test_the_text_has_a_picture_and_the_reason(node):
    node.configure(reserved_cpus="0-1")
    text = node.pinfold("plan --cores 2 --mem 12G --topology", TWO_NODES).out
    assert "8 GiB on node 0 + 4 GiB on node 1" in text and "It needs 2 nodes" in text
    assert re.search(r"^0 +r##\. +0-7 +0 B of 8 GiB$", text, re.M), text
    text = node.pinfold("plan --cores 5 --policy single-numa-node --topology", TWO_NODES,
                        status=1).out
    assert "allows 1 NUMA node" in text and "node 1 has 4 cores" in text


@host
def test_zones_name_nodes_by_id_and_count_everything_once(node):
    node.configure(reserved_cpus="0", reserved_memory="2G")
    machine = xml(node, dict(id=0, cpus=[0, 2], gib=9, huge=512, slow=3, gpus=[1, 2]),
                  dict(id=8, cpus=[1, 3], gib=8), distances=[10, 17, 40, 17, 10, 45, 41, 45, 10])
    found = zones(node, "--topology", machine)
    assert list(found) == ["node-0", "node-3", "node-8"]
    first, slow, last = found.values()
    assert (first["node-8"], last["node-0"], last["node-3"]) == (40, 41, 45)
    assert (first["cpu"], first["free_cpus"], slow["cpu"]) == ((2, 1, 1), "2", (0, 0, 0))
    assert first["memory"] == (9 * GIB, 7 * GIB, 7 * GIB)
    assert first["hugepages-2Mi"] == (GIB, GIB, GIB)
    assert [zone["gpu"][0] for zone in found.values()] == [2, 0, 0]
    assert (first["devices"], slow["memory_tier"]) == ("GPU-1,GPU-2", "slow")
    assert re.search(r"^8 +cpu +2 +2 +2 +CPUs 1,3$",
                     node.pinfold("zones --topology", machine).out, re.M)


@host
def test_a_memoryless_node_gets_the_nearest_memory(node):
    machine = xml(node, dict(id=0, cpus=[0], gib=8), dict(id=1, cpus=[1], gib=0),
                  dict(id=5, cpus=[2], gib=8), distances=[10, 30, 30, 30, 10, 20, 30, 20, 10])
    for request in "", "--mem 1G":
        grants = plan(node, machine, f"--count 3 --cores 1 {request}")
        assert {grant["cpus"]: grant["mems"] for grant in grants} == {"0": "0", "1": "5", "2": "5"}


@host
def test_gpus_come_from_the_xml_whatever_its_line_ends(node):
    text = machine_xml([dict(id=0, cpus=[0], gib=8), dict(id=1, cpus=[1, 2], gib=8, gpus=[1, 2])])
    machine = write(node, "windows.xml", "\ufeff" + text.replace("\n", "\r\n"))
    [grant] = plan(node, machine, "--cores 1 --gpus 2")
    assert (grant["cpus"], grant["devices"]) == ("1", ["GPU-1", "GPU-2"])
    grants = plan(node, machine, "--count 3 --gpu-mem 6G")
    assert [grant["devices"] for grant in grants] == [["GPU-1"], ["GPU-1"], ["GPU-2"]]


@host
def test_cards_whose_uuids_were_blanked_are_still_two(node):
    text = machine_xml([dict(id=0, cpus=[0], gib=8, gpus=[1, 2, 3])])
    blanked = re.sub("GPU-[12]", "GPU-00000000-0000-0000-0000-000000000000", text)
    [grant] = plan(node, write(node, "blanked.xml", blanked), "--gpus 3")
    assert grant["devices"] == ["0000:01:00.0", "0000:02:00.0", "GPU-3"]


@host
def test_xml_of_version_3_0_is_read_and_a_later_one_is_refused_for_its_version(node):
    text = machine_xml([dict(id=0, cpus=[0], gib=8), dict(id=1, cpus=[1], gib=4, gpus=[1])],
                       distances=[10, 32, 32, 10])
    text = re.sub("<page_type.*\n", "", text)
    expected = zones(node, "--topology", write(node, "v2.xml", text))
    assert (expected["node-0"]["node-1"], expected["node-1"]["largest_gpu_share_bytes"]) == (
        32, str(16 * GIB))
    for old, new in (('osdev_type="5"', 'id="obj9" osdev_type="12"'),
                     ('"16777216"', '"16777216KiB"'),
                     ('] a1"', '] a1 00"'), ('version="2.0"', 'version="3.0"'),
                     ("</topology>", '<info name="Backend" value="Linux"/>\n</topology>')):
        text = text.replace(old, new)
    assert zones(node, "--topology", write(node, "v3.xml", text)) == expected
    for version in "3.1", "4.0":
        later = write(node, "later.xml", text.replace('"3.0"', f'"{version}"'))
        assert f"of version {version}" in node.refuses("zones --topology", later)


@host
def test_a_gpus_memory_node_is_its_jobs_alone_and_no_memory_of_the_hosts(node):
    machine = xml(node, dict(id=0, cpus=[0], gib=8, gpus=[1], hbm=2),
                  dict(id=1, cpus=[1], gib=8, gpus=[2], hbm=10))
    card = zones(node, "--topology", machine)["node-10"]
    assert (card["memory"], card["memory_tier"]) == ((96 * GIB, 0, 0), "gpu")
    grants = plan(node, machine, "--count 2 --cores 1 --gpus 1 --policy single-numa-node")
    assert [(grant["cpus"], grant["mems"]) for grant in grants] == [("0", "0,2"), ("1", "1,10")]
    assert plan(node, machine, "")[0]["mems"] == "0-1"
    assert "16 GiB free" in plan(node, machine, "--cores 1 --mem 17G", status=1)[0]["refused"]
    text = node.pinfold("plan --cores 1 --gpus 1 --topology", machine).out
    assert "whole request fits on node 0." in text and "GPU memory of node 2" in text
    saved = save_zones(node, "superchip", machine)
    assert json.loads(node.pinfold("plan --json --cores 1 --gpus 1", saved).out)["nodes"] == "0"


@host
def test_the_environment_cannot_swap_the_machine(node):
    found = zones(node, env={"HWLOC_SYNTHETIC": "numa:7 pu:1"}, via=["taskset", "-c", str(min(
        os.sched_getaffinity(0)))])
    online = id_set(Path("/sys/devices/system/cpu/online").read_text())
    assert set().union(*(id_set(zone["cpus"]) for zone in found.values())) == set(online)
    assert len(zones(node, "--topology", TWO_NODES, env={"HWLOC_SYNTHETIC": "numa:7 pu:1"})) == 2


@host
@pytest.mark.parametrize("content", [
    b"", b"\xff\xfe\x00junk", b"<topology>", b'<?xml version="1.0"?>\n<html></html>\n',
    machine_xml([dict(id=0, cpus=[0, 1], gib=1)])[:400],
    machine_xml([dict(id=0, cpus=[0], gib=1 << 33)]),
    pytest.param(re.sub(r'complete_\w+="\w+"', "", machine_xml([dict(id=0, cpus=[0, 1], gib=1)])),
                 marks=unsanitized("hwloc crashes on it, in a child that is there for that")),
], ids=["empty", "binary", "open", "html", "cut", "vast", "incomplete"])
def test_a_broken_xml_file_is_named(node, content):
    path = write(node, "broken.xml", content)
    for command in "plan", "zones":
        assert str(path) in node.refuses(f"{command} --topology", path)


@host
@pytest.mark.parametrize("topology", ["", "missing.xml", "/", "core:x", "core:0 pu:1",
                                      "pack:9999 core:9999 pu:9999", "numa:2000 pu:1"])
def test_a_bad_topology_is_named(node, topology):
    assert f"topology '{topology}'" in node.refuses("plan --topology", topology)


@host
def test_the_topology_cache_is_used_and_mended(node):
    node.state_dir.mkdir()
    cache = node.state_dir / "topology"
    expected = zones(node)
    sound, inode = cache.read_bytes(), cache.stat().st_ino
    assert zones(node) == expected and cache.stat().st_ino == inode
    for damaged in b"", sound[:len(sound) // 2], sound[:-2] + b"x\n":
        cache.write_bytes(damaged)
        assert zones(node) == expected and cache.read_bytes() == sound
    later = sound.replace(b"topology 1 ", b"topology 2 ")
    cache.write_bytes(later)
    assert zones(node) == expected and cache.read_bytes() == later
    cache.unlink()
    cache.mkdir()
    assert zones(node) == expected


@boots(*NUMA)
def test_the_topology_cache_follows_the_hardware(node):
    def pool(index):
        return Path(f"/sys/devices/system/node/node{index}/hugepages/hugepages-2048kB/nr_hugepages")

    def huge_pages():
        return [zone["hugepages-2Mi"][0] >> 21 for zone in zones(node).values()]

    node.run("", "true")  # makes the root, which on v1 loses the CPU too
    before = write(node, "before.json", node.pinfold("zones --json").out)
    online = Path("/sys/devices/system/cpu/cpu3/online")
    try:
        for counts in [2, 0], [0, 2], [0, 0]:
            for index, count in enumerate(counts):
                pool(index).write_text(str(count))
            assert huge_pages() == counts
        online.write_text("0")
        assert "node 1: CPUs 3 are gone" in node.pinfold("zones --since", before, status=1).out
    finally:
        online.write_text("1")
        for index in 0, 1:
            pool(index).write_text("0")
    assert "Nothing was lost" in node.pinfold("zones --since", before).out


@boots(*NUMA)
def test_plan_and_zones_see_running_jobs_and_change_nothing(node):
    node.start("1.1", "--cpus 0 --mem 100M")
    first = zones(node)["node-0"]
    assert (first["cpu"], first["free_cpus"]) == ((2, 2, 1), "1")
    assert first["memory"][1] - first["memory"][2] == 100 << 20
    assert re.search(r"^0 +x# ", node.pinfold("plan --cores 1").out, re.M)
    assert "wait for a job" in node.pinfold("plan --cores 4", status=1).out
    planned = json.loads(node.pinfold("plan --json --cores 2 --mem 64M").out)
    assert zones(node)["node-0"] == first
    assert node.run("--cores 2 --mem 64M", "true").report["grant"] == planned
    node.finish("1.1")


@host
@pytest.mark.parametrize("change, lost", [
    ({}, []),
    (dict(cpus=[0, 1, 2, 3, 4], gib=9), []),
    (dict(cpus=[0, 1]), ["cpu capacity fell by 2, to 2", "cores capacity fell by 2, to 2",
                         "CPUs 2-3 are gone"]),
    (dict(cpus=[4, 5, 6, 7]), ["CPUs 0-3 are gone"]),
    (dict(gib=7, gpus=[1, 2]), ["memory capacity fell by 1 GiB, to 7 GiB"]),
    (dict(gpus=[2]), ["device GPU-1 is gone"]),
    (dict(id=1), ["node 0 is gone"]),
])
def test_losses_are_told_and_gains_hide_none(node, change, lost):
    was = dict(id=0, cpus=[0, 1, 2, 3], gib=8, gpus=[1])
    before = save_zones(node, "before", xml(node, was))
    done = node.pinfold("zones --json --since", before, "--topology", xml(node, was | change),
                        status=int(bool(lost)))
    assert [line.removeprefix("node 0: ") for line in json.loads(done.out)["lost"]] == lost


@host
def test_hosts_are_ranked(node):
    files = [save_zones(node, name, TWO_NODES, cores=cores, cpu=[2 * n for n in cores])
             for name, cores in dict(full=[1, 1], split=[2, 2], idle=[4, 4], snug=[0, 3]).items()]

    def ranking(request, status=0):
        done = node.pinfold(f"plan --json {request}", *files, status=status)
        return [json.loads(line) for line in done.out.splitlines()]

    hosts = ranking("--cores 3 --mem 1G")
    assert [(entry["host"], entry.get("nodes")) for entry in hosts] == [
        ("snug", "1"), ("idle", "0"), ("split", "0-1"), ("full", None)]
    assert "3 asked for, 2 free" in hosts[-1]["refused"]
    assert ranking("--cores 3 --strategy spread")[0]["host"] == "idle"
    assert "refused" in ranking("--cores 3 --policy restricted")[2]
    assert all("refused" in entry for entry in ranking("--gpus 1", status=1))
    assert re.search(r"^1 +snug ", node.pinfold("plan --threads 5", *files).out, re.M)
    assert "cannot be ranked" in node.refuses("plan --cpus 0", *files)
    assert "--topology" in node.refuses("plan --topology pu:1", *files)


@host
def test_hosts_are_ranked_by_their_gpus(node):
    machine = xml(node, dict(id=0, cpus=[0], gib=8), dict(id=1, cpus=[1], gib=8, gpus=[1]))
    files = save_zones(node, "plain", TWO_NODES), save_zones(node, "gpu", machine)
    for request in "--cores 1 --gpus 1", "--gpu-mem 16G":
        best = json.loads(node.pinfold(f"plan --json {request}", *files).lines()[0])
        assert (best["host"], best["nodes"]) == ("gpu", "1")
    node.pinfold("plan --gpu-mem 17G", *files, status=1)


def bare_zones(name="node-8", **amounts):
    cpu = {"name": "cpu", "capacity": 16, "allocatable": 12, "available": 8} | amounts
    return json.dumps({"zones": [{"name": name, "type": "Node", "resources": [cpu]}]}, indent=1)


@host
def test_the_bare_shape_is_enough_whatever_its_line_ends(node):
    path = write(node, "bare.json", "\ufeff" + bare_zones().replace("\n", "\r\n"))
    assert json.loads(node.pinfold("plan --json --cores 8", path).out)["nodes"] == "8"
    node.pinfold("plan --cores 9", path, status=1)


@host
@pytest.mark.parametrize("content", [
    "", "[]", "{}", '{"zones": 1}', '{"zones": [{"name": "node-0"}]}', "[" * 100000,
    bare_zones()[:-9], bare_zones("socket"), bare_zones(available=-1), bare_zones(available=13),
    bare_zones(capacity="16"), bare_zones(capacity=1e99), '{"schema": 2,' + bare_zones()[1:],
], ids=range(13))
def test_a_broken_zones_file_is_named(node, content):
    path = write(node, "broken.json", content)
    assert str(path) in node.refuses("plan --cores 1", write(node, "ok.json", bare_zones()), path)
    assert str(path) in node.refuses("zones --since", path)
