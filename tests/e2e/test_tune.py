"""What `gcache gbench tune` does before it needs a GPU."""

import json
import re
import struct

import pytest

from harness import BUILD, REPOSITORY

GATHER = """struct Span { const float* start; int size; };
__constant__ float bias;
__global__ void gather(Span table, const int* ids, float* out, size_t count, float factor) {
  if (threadIdx.x < count) out[threadIdx.x] = factor * table.start[ids[threadIdx.x]] + bias;
}
"""
FITTING = ["{f32:9:random,i32=9}", "i32:32:0..9", "f32:32", "u64=32", "f32=0.5"]
NO_GPU = 3


@pytest.fixture
def here(here):
    here.env["CUDA_VISIBLE_DEVICES"] = ""
    here.write("k.cu", GATHER)
    return here


def refusal(machine, values, *more, status=2):
    words = [word for value in values for word in ("--arg", value)]
    return machine.error(
        "gbench", "tune", "k.cu", "--grid=1", "--block=32", *words, *more, status=status
    )


def with_argument(number, value):
    return [*FITTING[:number], value, *FITTING[number + 1 :]]


def npy(descr, shape, data, order=False):
    header = repr({"descr": descr, "fortran_order": order, "shape": shape}).encode() + b"\n"
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


@pytest.mark.parametrize("host_code", ["", "#include <vector>\nint main() {}"])
def test_list_shows_arguments_and_accesses(here, host_code):
    here.write("k.cu", GATHER + host_code)
    report = json.loads(here.run("gbench", "tune", "k.cu", "--list", "--json").stdout)
    assert report["arguments"] == [
        "struct of 16 bytes",
        "pointer",
        "pointer",
        "64-bit integer",
        "32-bit float",
    ]
    assert report["variables"] == ["bias"]
    found = [(access["kind"], access["line"], access["argument"]) for access in report["accesses"]]
    assert found == [("load", 4, 1), ("load", 4, 0), ("store", 4, 2)]
    assert (
        "load 2   k.cu, line 4  argument 0"
        in here.run("gbench", "tune", "k.cu", "--list").stdout.decode()
    )


@pytest.mark.parametrize(
    "launch", sorted((REPOSITORY / "kernels/tune").glob("*.json")), ids=lambda path: path.stem
)
def test_the_published_launches_fit_their_kernels(here, launch):
    source = launch.with_suffix(".cu")
    assert "needs a GPU" in here.error("gbench", "tune", source, "--launch", launch, status=NO_GPU)


def test_the_example_program_says_that_it_needs_a_gpu(here):
    assert "no GPU" in here.finish(here.spawn([BUILD / "tests/switch_modes"]), NO_GPU).stderr


def test_every_option_has_a_place_in_the_manual(here):
    options = here.run("gbench", "tune", "--help").stdout.decode().split("Examples:")[0]
    manual = "".join(page.read_text() for page in REPOSITORY.glob("man/gcache-tune*.md"))
    missing = {word for word in re.findall(r"--[a-z-]+", options) if word not in manual}
    assert missing == {"--help", "--include-path", "--define-macro"}


def test_arguments_that_do_not_fit(here):
    assert "needs a GPU" in refusal(here, FITTING, status=NO_GPU)
    assert "takes 5 arguments (struct of 16 bytes, pointer," in refusal(here, FITTING[1:])
    for number, value, complaint in [
        (0, "f32:9", "is a struct of 16 bytes, not the buffer"),
        (1, "u64=8", "is a pointer, not the scalar 'u64=8'"),
        (3, "i32=32", "is a 64-bit integer, not the scalar"),
        (3, "u64:32", "is a 64-bit integer, not the buffer"),
        (4, "i32=1", "is a 32-bit float"),
        (4, "f64=1", "is a 32-bit float"),
    ]:
        assert f"argument {number} of gather {complaint}" in refusal(
            here, with_argument(number, value)
        )
    assert "writes through argument 2" in refusal(here, FITTING, "--read-only=2")
    assert "no buffer as its argument 3" in refusal(here, FITTING, "--unchecked=3")
    assert "the code has bias" in refusal(here, FITTING, "--variable=bais=f32=1")
    assert "the code has gather" in refusal(here, FITTING, "--kernel=scatter")


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--arg=5"], "write a scalar like i32=5"),
        (["--arg=real:5"], "'real' is no type; those are i8,"),
        (["--arg=f32:0"], "its count is not"),
        (["--arg=f32:1e30"], "its count is not"),
        (["--arg=f32=nan"], "'nan' is not a number"),
        (["--arg=u8=256"], "no u8"),
        (["--arg=i32=0.5"], "no i32"),
        (["--arg=i8:9:0..129"], "no i8"),
        (["--arg=i32:9:4..4"], "range is empty"),
        (["--arg=@k.cu"], "needs a type, as in f32:@k.cu"),
        (["--shared=-1"], "--shared: '-1' is not from 0"),
        (["--tolerance=lots"], "--tolerance: 'lots' is not a number"),
        (["--plan=k.cu"], "would be overwritten"),
    ],
)
def test_wrong_usage(here, words, complaint):
    assert complaint in refusal(here, [], *words)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (npy("<i4", (4, 8), bytes(128)), "needs a GPU"),
        (npy("<i4", (4, 8), bytes(127)), "shorter than its shape"),
        (npy("<i4", (2**62, 2**62), b""), "shorter than its shape"),
        (npy("<i4", (0,), b""), "has no elements"),
        (npy(">i4", (1,), bytes(4)), "no little-endian"),
        (npy("<c8", (1,), bytes(8)), "no little-endian"),
        (npy([("a", "<i4")], (1,), bytes(4)), "plain numbers"),
        (npy("<i4", (2, 2), bytes(16), order=True), "Fortran order"),
        (b"\x93NUMPY\x01\x00\xff", "ends early"),
        (b"PK", "not what numpy.save writes"),
    ],
    ids=range(10),
)
def test_a_launch_file_finds_its_data_beside_it(here, content, complaint):
    here.write("où/id s.npy", content)
    launch = {
        "grid": [1, 1],
        "block": "32",
        "args": with_argument(1, "@id s.npy"),
        "tolerance": 1e-7,
    }
    here.write("où/k.json", "\ufeff" + json.dumps(launch, indent=1).replace("\n", "\r\n"))
    status = NO_GPU if "GPU" in complaint else 1
    assert complaint in here.error("gbench", "tune", "k.cu", "--launch=où/k.json", status=status)


def test_a_bad_launch_file_or_source(here):
    here.write("k.json", '{"gird": 1}')
    assert ".gird is none of kernel, grid," in refusal(here, FITTING, "--launch=k.json", status=1)
    assert "needs --grid and --block" in here.error("gbench", "tune", "k.cu", status=2)
    here.write("k.cu", "__global__ void k() { oops; }")
    assert '"oops" is undefined' in here.run("gbench", "tune", "k.cu", "--list", status=1).stderr
