"""Calls whose parameters gcache does not know reach the real function as they were made."""

import platform
import sys
from pathlib import Path

import pytest

from harness import TOOLKIT
from running import HIT, MISS, UNCACHED, build_c, cached, needs_preload, twice

pytestmark = needs_preload

NVRTC = next(TOOLKIT.glob("lib*/libnvrtc.so.1?"))

# Each is a result type, parameters, the arguments for them, and what the function prints and gives.
SIGNATURES = {
    "integers": (
        "long",
        ", ".join(f"long a{n}" for n in range(20)),
        ", ".join(str(n * 1000003) for n in range(20)),
        "".join(f'printf("%ld ", a{n});' for n in range(20)) + "return a19 << 20;",
    ),
    "floating point": (
        "double",
        "float f, long double e, " + ", ".join(f"double a{n}, int i{n}" for n in range(10)),
        "0.5f, 1.25L, " + ", ".join(f"{n}.125, {n}" for n in range(10)),
        "".join(f'printf("%g %d ", a{n}, i{n});' for n in range(10)) + "return f + e;",
    ),
    "structs": (
        "struct large",
        "struct small s, struct large l",
        "(struct small){1.5, 2}, (struct large){{1, 2, 3, 4, 5, 6, 7, 8, 9}}",
        "l.words[0] += s.number + s.real; return l;",
    ),
    "a struct in two registers": (
        "struct pair",
        "struct pair p",
        "(struct pair){3, 4}",
        "return (struct pair){p.b, p.a};",
    ),
    "variadic": (
        "long",
        "const char* format, ...",
        '"%g %s %g ", 1.5, "text", 2.5',
        "va_list rest; va_start(rest, format); return vprintf(format, rest);",
    ),
    "wide vectors": (
        "wide",
        "wide a, wide b",
        "(wide){1, 2, 3, 4}, (wide){5, 6, 7, 8}",
        "return a * b;",
    ),
    "errno and the caller": (
        "long",
        "void",
        "",
        "int seen = errno; Dl_info caller; dladdr(__builtin_return_address(0), &caller);"
        "puts(basename(caller.dli_fname)); return seen;",
    ),
}
TYPES = """
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
struct small { double real; long number; };
struct pair { long a, b; };
struct large { long words[9]; };
typedef double wide __attribute__((vector_size(32)));
"""
HAS_AVX = platform.machine() == "x86_64" and " avx " in Path("/proc/cpuinfo").read_text()


def build_library(machine, soname, source):
    machine.write("versions", f"{soname} {{ global: *; }};")
    flags = ["-shared", f"-Wl,-soname,{soname},--version-script=versions", *["-mavx"] * HAS_AVX]
    return build_c(machine, soname, source, *flags)


def caller_of(machine, soname, name, kind, way):
    result, parameters, arguments, body = SIGNATURES[kind]
    library = build_library(machine, soname, f"{TYPES}{result} {name}({parameters}) {{ {body} }}")
    handle = f'dlopen("{library}", RTLD_NOW)'
    function = {
        "linked": name,
        "dlsym": f'dlsym({handle}, "{name}")',
        "dlvsym": f'dlvsym({handle}, "{name}", "{soname}")',
    }[way]
    source = f"""{TYPES}
        {result} {name}({parameters});
        int main(void) {{
          __typeof__({name})* function = {function};
          errno = 77;
          {result} got = function({arguments});
          return fwrite(&got, sizeof got, 1, stdout) != 1;
        }}"""
    libraries = [library] * (way == "linked")
    return [build_c(machine, "caller", source, *["-mavx"] * HAS_AVX, libraries=libraries)]


@pytest.mark.parametrize("way", ["linked", "dlsym", "dlvsym"])
@pytest.mark.parametrize("kind", SIGNATURES)
def test_any_signature(here, kind, way):
    command = caller_of(here, "libnvrtc.so.13", "__nvrtcCPEx", kind, way)
    assert cached(here, command) == (0, 0, 0)
    here.env["GCACHE_DISABLE"] = "1"
    assert cached(here, command) == (0, 0, 0)


@pytest.mark.parametrize(
    ("soname", "name"),
    [
        ("libnvrtc.so.13", "nvrtcCompileProgram_v2"),
        ("libnvrtc.so.13", "nvrtcGetSomethingNew"),
        ("libnvrtc.so.14", "nvrtcCreateProgram"),
        ("libnvvm.so.4", "nvvmCreateProgram_v2"),
        ("libnvvm.so.5", "nvvmCreateProgram"),
        ("libnvJitLink.so.13", "nvJitLinkDestroy_v2"),
        ("libnvJitLink.so.13", "__nvJitLinkCreate_14_0"),
        ("libcuda.so.1", "cuModuleLoadData_v2"),
        ("libcuda.so.1", "cuLinkCreate_v3"),
    ],
)
def test_the_names_of_later_versions(here, soname, name):
    assert cached(here, caller_of(here, soname, name, "integers", "dlsym")) == (0, 0, 0)


def test_a_later_function_that_the_driver_gives_for_an_old_name(here):
    driver = """
        static int old(void** module, const char* image) { return 1; }
        static int later(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
          return a + b + i;
        }
        int cuGetProcAddress_v2(const char* name, void** found, int version, long flags, int* how) {
          *found = version >= 13050 ? (void*)later : (void*)old;
          return 0;
        }"""
    script = """if True:
        import ctypes, sys
        found = ctypes.c_void_p()
        driver = ctypes.CDLL(sys.argv[1])
        driver.cuGetProcAddress_v2(b"cuModuleLoadData", ctypes.byref(found), 13050, 0, None)
        print(ctypes.CFUNCTYPE(ctypes.c_int)(found.value)(*range(1, 10)))"""
    command = [sys.executable, "-c", script, build_library(here, "libcuda.so.1", driver)]
    assert here.run("run", "--", *command).stdout == b"12\n"


# As cuDNN does it: the ninth argument leads to the function that decodes the source.
PRIVATE = r"""
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
int __nvrtcCPEx(nvrtcProgram*, const char*, const char*, int, void*, void*, int, int*, void**);
static const char* decode(const char* text, void* payload) {
  return strdup(strcmp(text, "secret") == 0 ? getenv("SOURCE") : text);
}
int use(void) {
  static char ptx[10000];
  nvrtcProgram program;
  const char* arch = "-arch=compute_90";
  return __nvrtcCPEx(&program, "secret", "k.cu", 0, 0, 0, 1, (int[]){1}, (void*[]){decode}) ||
         nvrtcCompileProgram(program, 1, &arch) || nvrtcGetPTX(program, ptx) || puts(ptx) < 0;
}
"""


def test_a_private_compile_is_nvrtcs_own_and_names_its_library(here):
    flags = ["-shared", f"-I{TOOLKIT}/include"]
    library = build_c(here, "libvendor.so", PRIVATE, *flags, libraries=[NVRTC])
    command = [sys.executable, "-c", f"import ctypes; exit(ctypes.CDLL('{library}').use())"]
    for name in ("one", "two"):
        here.env["SOURCE"] = f"__global__ void {name}() {{}}"
        assert cached(here, command) == UNCACHED
    # No recording could hold it, so there is nothing to warn of.
    assert "warning" not in here.run("run", "--cache", "app.jkt", "--", *command).stderr
    last = here.json("why")[-1]
    assert last["source"] == "libvendor.so"
    assert "libvendor.so hides its source by NVRTC's private function __nvrtcCPEx" in last["reason"]


# An NVRTC of the future, with a getter that has an answer only after a real compile.
FUTURE = """
#include <stdlib.h>
int nvrtcVersion(int* major, int* minor) { *major = 13, *minor = 9; return 0; }
int nvrtcCreateProgram(int** program) { *program = calloc(1, sizeof(int)); return 0; }
int nvrtcCompileProgram(int* program) { *program = 42; return 0; }
struct answer { long words[4]; };
struct answer nvrtcGetFuture(double scale, int* program) {
  return (struct answer){{*program * scale}};
}
#define GETTER(name) \
  int nvrtcGet##name##Size(int* program, size_t* size) { *size = 0; return 0; } \
  int nvrtcGet##name() { return 0; }
GETTER(ProgramLog) GETTER(PTX) GETTER(CUBIN) GETTER(LTOIR) GETTER(OptiXIR)
"""
FUTURE_CLIENT = """
#include <dlfcn.h>
#include <stdio.h>
struct answer { long words[4]; };
int nvrtcCreateProgram(void**, const char*, void*, int, void*, void*);
int nvrtcCompileProgram(void*, int, void*);
struct answer nvrtcGetFuture(double, void*);
int main(int count, char** words) {
  void* program;
  struct answer (*future)(double, void*) = FUTURE;
  nvrtcCreateProgram(&program, "source", 0, 0, 0, 0);
  nvrtcCompileProgram(program, 0, 0);
  return count > 1 && printf("%ld", future(2, program).words[0]) < 0;
}
"""


def future_client(machine, how):
    library = build_library(machine, "libnvrtc.so.13", FUTURE)
    build_c(machine, "libnvrtc-builtins.so.13.9", "", "-shared")
    source = FUTURE_CLIENT.replace("FUTURE", how)
    return build_c(machine, "client", source, libraries=[library])


def test_a_new_getter_gets_the_compile_that_was_spared(here):
    client = future_client(here, 'dlsym(RTLD_DEFAULT, "nvrtcGetFuture")')
    assert twice(here, [client]) == [MISS, HIT]
    assert cached(here, [client, "ask"]) == (1, 0, 1)
    assert "the program called nvrtcGetFuture" in here.why()


def test_a_program_that_is_linked_to_a_new_getter_is_spared_nothing(here):
    assert twice(here, [future_client(here, "nvrtcGetFuture"), "ask"]) == [UNCACHED] * 2
    assert "the program is linked to nvrtcGetFuture" in here.why()
