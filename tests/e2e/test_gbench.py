"""What gbench does without a GPU. The reports in tests/data/gbench are an H100's."""

import csv
import io
import json
import re
import subprocess
from html.parser import HTMLParser

import pytest

from harness import GCACHE, REPOSITORY, SANITIZED

REPORTS = REPOSITORY / "tests/data/gbench"
COMMANDS = ["modes", "probe", "memory"]


def report(name="modes"):
    return json.loads((REPORTS / f"{name}.json").read_text())


def save(here, name, content):
    return here.write(name, json.dumps(content)).name


def scaled(content, factor, row=0):
    content["rows"][row]["cells"][0]["median"] *= factor
    return content


class Page(HTMLParser):
    def __init__(self, data):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(data.decode())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attrs}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("words", [[], *([command] for command in COMMANDS)])
def test_without_a_gpu_it_says_so_and_leaves_nothing(here, words):
    here.env["CUDA_VISIBLE_DEVICES"] = ""
    assert "needs a GPU" in here.error("gbench", *words, "--html", "page.html", status=3)
    assert not list(here.work.iterdir())
    assert not here.store.exists()


def test_the_list_follows_the_filters(here):
    def listed(*words):
        items = here.json("gbench", "--list", *words)
        return {item["pattern"]: [mode["mode"] for mode in item["modes"]] for item in items}

    everything = listed()
    assert len(everything) == 8
    assert everything["write"] == ["default", "st.wb", "st.cg", "st.cs", "st.wt", "persist"]
    assert listed("--pattern", "copy,read", "--mode", "cg") == {
        "copy": ["default", "ld.cg", "st.cg"],
        "read": ["default", "ld.cg"],
    }
    spelled = listed("--pattern", "read", "--mode", "__ldg,LDCS,tex")["read"]
    assert spelled == ["default", "ld.cs", "ld.nc", "tex1d", "tex2d", "tex_pair"]
    assert list(listed("--mode", "st.wt")) == ["write", "copy", "stencil"]
    text = here.run("gbench", "--list").stdout.decode()
    manual = (REPOSITORY / "man/gcache-gbench.1.md").read_text()
    for name in [*everything, *everything["copy"]]:
        assert f" {name} " in text
        assert f"`{name}`" in manual


def test_the_ptx_is_what_each_label_says_and_is_cached(here):
    here.env["CUDA_VISIBLE_DEVICES"] = ""
    words = ["gbench", "--emit-ptx", "où ptx", *(["--mode", "cg,tex2d"] if SANITIZED else [])]
    files = here.json(*words)["files"]
    assert len(files) == (25 if SANITIZED else 96)
    for file in files:
        pattern, mode = re.fullmatch(r"où ptx/(\w+)\.(.+)\.ptx", file).groups()
        text = here.read(file).decode()
        assert ".target sm_75" in text
        code = text.split(".entry measured")[1].split(".entry")[0]
        suffixes = {part[:2]: part[2:] for part in mode.split("+") if "." in part}
        loads = {suffixes.get("ld", "").replace("no_", "L1::no_")}
        if mode.startswith("tex") or pattern == "write":
            loads = set()
        if pattern == "table" and mode != "tex_pair":
            loads.add("")
        stores = {suffixes.get("st", "")} if pattern in ("write", "copy", "stencil") else set()
        textures = {"tex1d": {"1d"}, "tex_pair": {"1d"}, "tex2d": {"2d"}}.get(mode, set())
        assert set(re.findall(r"\bld\.global(\S*?)(?:\.v4)?\.u32", code)) == loads, file
        assert set(re.findall(r"\bst\.global(\S*?)(?:\.v4)?\.u32", code)) == stores, file
        assert set(re.findall(r"\btex\.(\dd)", code)) == textures, file
    here.json(*words)
    assert (here.status()["hits"], here.status()["misses"]) == (len(files), len(files))


def test_the_other_kernels_compile(here):
    files = here.json("gbench", "probe", "--emit-ptx", "ptx", "--arch", "sm_90")["files"]
    assert ".target sm_90" in here.read("ptx/latency.tex1d.ptx").decode()
    assert len(files) == 8
    here.run("compile", REPOSITORY / "kernels/gbench/support.cu", "--arch", "sm_75,sm_90")


def test_a_latency_is_that_of_the_load_alone(here):
    here.run("gbench", "probe", "--emit-ptx", "ptx", "--arch", "sm_90")
    walk = here.read("ptx/latency.ld.ca.ptx").decode().split(".entry walk")[1]
    timed = walk.split("%clock64")[1]
    unrolled = re.findall(r"ld\.global\.ca\.\w+ (%\w+), \[(%\w+)\]", timed)[:8]
    results, addresses = zip(*unrolled, strict=True)
    assert len(unrolled) == 8
    assert addresses[1:] == results[:-1]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["prob"], "modes, probe, memory"),
        (["--pattern", "raed"], "'raed' is not a pattern; they are read, write"),
        (["--mode", "ld.wt"], "'ld.wt' is not a mode; they are default, ld.ca"),
        (["--pattern", "write", "--mode", "tex1d"], "tex1d cannot be used with write"),
        (["--size", "large"], "'large' is not a size"),
        (["--size", "9G"], "to 8.0 GiB"),
        (["--size", "1K"], "from 4.0 KiB"),
        (["--size", ",".join(f"{n}M" for n in range(1, 66))], "at most 64"),
        (["--device", "first"], "'first'"),
        (["--samples", "2"], "from 3"),
        (["--arch", "sm_90"], "--emit-ptx"),
        (["--emit-ptx", "ptx", "--arch", "90"], "sm_90"),
        (["--list", "--csv"], "--list"),
        (["--json", "out.json"], "redirect it with >"),
        (["compare", "-", "-"], "only one report"),
        (["--json", "--csv"], "only one format"),
        (["--csv", "a", "--html", "a"], "both name a"),
        (["--html", "before.json"], "overwritten"),
        (["memory", "--counters"], "--counters"),
        (["compare", "a.json"], "AFTER"),
        (["compare", "a.json", "b.json", "--tolerance", "some"], "'some' is not a percentage"),
    ],
)
def test_wrong_usage_is_named_before_anything_runs(here, words, cause):
    assert cause in here.error("gbench", *words, status=2)


@pytest.mark.parametrize("command", [*COMMANDS, "show", "compare"])
def test_every_command_has_examples_and_a_place_in_the_manual(here, command):
    options, examples = here.run("gbench", command, "--help").stdout.decode().split("Examples:")
    assert "gcache gbench" in examples
    manual = (REPOSITORY / "man/gcache-gbench.1.md").read_text()
    for word in [f"gbench {command}", *re.findall(r"--[a-z-]+", options)]:
        assert word in manual


@pytest.mark.parametrize("name", COMMANDS)
def test_every_format_holds_the_whole_report(here, name):
    saved = report(name)
    words = ["show", REPORTS / f"{name}.json", "--csv", "r.csv", "--html", "r.html"]
    assert here.json("gbench", *words) == saved
    cells = [(row, cell) for row in saved["rows"] for cell in row["cells"]]

    lines = list(csv.DictReader(io.StringIO(here.read("r.csv").decode()), strict=True))
    assert len(lines) == len(cells) + sum(
        len(items)
        for items in (saved["figures"], saved["findings"], *(c["points"] for c in saved["curves"]))
    )
    for line, (row, cell) in zip(lines, cells, strict=False):
        assert (line["name"], line["set"], line["mode"]) == (
            row["pattern"],
            row["set"],
            cell["mode"],
        )
        assert float(line["median"]) == pytest.approx(cell["median"], abs=1e-4)
        assert line["verdict"] == (cell["verdict"] or "")
        assert bool(line["occupancy"]) == bool(cell["counters"])

    page = Page(here.read("r.html"))
    assert not page.attributes & {"src", "href"}
    assert page.tags.count("polyline") == len(saved["curves"])
    text = " ".join(here.run("gbench", *words).stdout.decode().split())
    for shown in (page.text, text):
        assert all(sentence in shown for sentence in saved["summary"])
        assert all(finding["evidence"] in shown for finding in saved["findings"])
        assert all(figure["label"] in shown for figure in saved["figures"])
        assert all(f"{cell['median']:.0f}" in shown for _, cell in cells if cell["median"] > 100)


def test_tables_stand_side_by_side_only_where_they_fit(here):
    content = report()
    for row in content["rows"]:
        for cell in row["cells"]:
            cell["counters"] = None
    content["rows"][1]["throttled"] = "power cap"
    shown = {}
    for columns in (80, 140):
        here.env["COLUMNS"] = str(columns)
        shown[columns] = here.run("gbench", "show", save(here, "r.json", content)).stdout.decode()
        assert max(map(len, shown[columns].splitlines())) <= columns
        assert "L2 was throttled: power cap" in shown[columns]
    assert shown[80].count("\nread ") == 3
    assert shown[140].count("\nread ") == 1
    assert "█" in shown[80]
    assert "\033" not in shown[80]


def test_a_reports_text_stays_text(here):
    hostile = '=1+2,"<script>&\033[2J\n'
    content = report("probe")
    content["device"]["name"] = hostile
    content["summary"] = [hostile]
    content["curves"][0]["path"] = content["findings"][0]["evidence"] = hostile
    content["rows"][0] |= dict.fromkeys(["pattern", "set", "unit", "throttled"], hostile)
    content["rows"][0]["cells"][1] |= {"mode": hostile, "note": hostile}
    content["figures"][0] |= dict.fromkeys(["name", "label", "unit"], hostile)
    name = save(here, "r.json", content)
    safe = '=1+2,"<script>&\\x1b[2J\\x0a'
    assert b"\033" not in here.run("gbench", "show", name).stdout
    page = Page(here.run("gbench", "show", name, "--html").stdout)
    assert "script" not in page.tags
    assert safe in page.text
    lines = list(csv.reader(io.StringIO(here.run("gbench", "show", name, "--csv").stdout.decode())))
    assert lines[1][1] == "'" + safe
    assert not any(field.startswith("=") for line in lines for field in line)
    assert {len(line) for line in lines} == {18}


def test_a_file_that_cannot_be_written_does_not_cost_the_results(here):
    done = here.run(
        "gbench", "show", REPORTS / "modes.json", "--json", "--csv", "no/r.csv", status=1
    )
    assert json.loads(done.stdout) == report()
    assert "no/r.csv" in done.stderr


@pytest.mark.parametrize(
    ("name", "factor", "words", "verdict"),
    [
        ("modes", 0.99, [], "same"),
        ("modes", 1.1, [], "faster"),
        ("modes", 0.9, [], "slower"),
        ("modes", 0.9, ["--tolerance", "15%"], "same"),
        ("memory", 2, [], "slower"),
        ("memory", 0.5, [], "faster"),
    ],
)
def test_compare_fails_only_for_a_slowdown(here, name, factor, words, verdict):
    files = [REPORTS / f"{name}.json", save(here, "after.json", scaled(report(name), factor))]
    status = 4 if verdict == "slower" else 0
    first, *others = here.json("gbench", "compare", *files, *words, status=status)["figures"]
    assert first["verdict"] == verdict
    assert {other["verdict"] for other in others} == {"same"}
    text = here.run("gbench", "compare", *files, *words, status=status).stdout.decode()
    assert len(text.splitlines()) == (1 if verdict == "same" else 4)
    text = here.run("gbench", "compare", *files, *words, "--all", status=status).stdout.decode()
    assert text.splitlines()[1].endswith(verdict)
    assert text.splitlines()[-1].startswith(f"{int(verdict == 'slower')} slower")


def test_compare_says_what_it_could_not_compare(here):
    after = report("probe")
    after["device"]["name"] = "another GPU"
    after["figures"][0]["median"] /= 2
    del after["rows"][0]
    after["rows"][0]["bytes"] *= 2
    sent = json.dumps(after).encode()
    done = here.run("gbench", "compare", "--json", REPORTS / "probe.json", "-", send=sent)
    result = json.loads(done.stdout)
    assert (result["changed"], result["slower"]) == (1, 0)
    assert result["only_before"] == ["read L1 default", "read L1 tex1d"]
    assert "differ in size for read L2" in done.stderr
    assert "different GPUs" in done.stderr
    assert "has read L1 default and 1 more" in done.stderr
    files = [REPORTS / "modes.json", REPORTS / "memory.json"]
    assert "no figure in common" in here.error("gbench", "compare", *files)


def test_a_report_as_an_editor_saves_it(here):
    text = (REPORTS / "modes.json").read_bytes()
    here.write("résultats du jour.json", b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    assert here.json("gbench", "show", "résultats du jour.json") == report()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: "", "it is empty"),
        (lambda: json.dumps(report())[:-9], "ends too early"),
        (lambda: "kind,name\r\n", "not JSON at byte 1"),
        (lambda: json.dumps(report()).encode("utf-16"), "UTF-16"),
        (lambda: "[" * 1_000_000, "nested over 16 deep"),
        (lambda: " " * (9 << 20), "over 8.0 MiB"),
        (lambda: "[1e999]", "too large"),
        (lambda: "[]", "it is not an object"),
        (lambda: '{"rows": [{"a": 1}, {"a": 1}], "a": 2, "rows": []}', 'has "rows" twice'),
        (lambda: '{"hits": 3}', "it has no .gbench"),
        (
            lambda: json.dumps(scaled(report(), 0, 2)),
            ".rows[2].cells[0].median is not a number above 0",
        ),
        (lambda: json.dumps(report()).replace("requested_bytes", "x"), ".requested_bytes"),
        (lambda: json.dumps(report() | {"summary": ["a"] * 1001}), "at most 1000 items"),
    ],
)
def test_what_is_no_report_is_refused_with_the_cause(here, content, cause):
    here.write("bad.json", content())
    message = here.error("gbench", "compare", REPORTS / "modes.json", "bad.json")
    assert "bad.json" in message
    assert cause in message


@pytest.mark.skipif(SANITIZED, reason="the sanitizers bring libraries of their own")
def test_a_hit_pays_for_no_library_of_gbenchs():
    headers = subprocess.run(["readelf", "-d", GCACHE], capture_output=True, text=True).stdout
    assert re.findall(r"NEEDED.*\[(lib.*)\]", headers) == ["libc.so.6"]
