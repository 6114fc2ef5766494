"""Uses NVVM or nvJitLink through dlsym, and prints all that it tells.

jit_client.py LIBRARY WORDS...: a word is -OPTION, FILE, FILE=NAME, file:FILE for nvJitLinkAddFile,
lazy:FILE, `verify`, `log` to ask for that early, or `compile`.
"""

import ctypes
import hashlib
import re
import sys
from pathlib import Path

library = ctypes.CDLL(sys.argv[1])
is_nvvm = "nvvm" in sys.argv[1]
words = [word for word in sys.argv[2:] if not word.startswith("-")]
options = [word.encode() for word in sys.argv[2:] if word.startswith("-")]
options = len(options), (ctypes.c_char_p * len(options))(*options)
handle = ctypes.c_void_p()
# nvJitLink keeps a pointer to the name of each input.
given = []
TYPES = {".cubin": 1, ".ptx": 2, ".ltoir": 3}


def call(name, *arguments):
    result = getattr(library, ("nvvm" if is_nvvm else "nvJitLink") + name)(*arguments)
    print(name, result)


def ask(*outputs):
    for output in outputs:
        size = ctypes.c_size_t(7)
        call(f"Get{output}Size", handle, ctypes.byref(size))
        # Longer than asked for, so that a byte too many shows.
        buffer = ctypes.create_string_buffer(b"?" * (size.value + 2))
        call(f"Get{output}", handle, buffer)
        if output.endswith("Log"):
            print(re.sub(rb"time = [\d.]+", b"", buffer.raw))
        else:
            print(size.value, hashlib.sha256(buffer.raw).hexdigest())


def add(word):
    how, _, word = word.rpartition(":")
    path, _, name = word.partition("=")
    data = Path(path).read_bytes()
    rest = data, ctypes.c_size_t(len(data)), name.encode() if name else None
    given.append(rest)
    kind = TYPES.get(Path(path).suffix, 10)
    if is_nvvm:
        call("LazyAddModuleToProgram" if how else "AddModuleToProgram", handle, *rest)
    elif how:
        call("AddFile", handle, kind, path.encode())
    else:
        call("AddData", handle, kind, *rest)


logs = ["ProgramLog"] if is_nvvm else ["InfoLog", "ErrorLog"]
if is_nvvm:
    call("CreateProgram", ctypes.byref(handle))
else:
    call("Create", ctypes.byref(handle), *options)
for word in words:
    if word == "verify":
        call("VerifyProgram", handle, *options)
    elif word == "log":
        ask(*logs)
    elif word == "compile" and is_nvvm:
        call("CompileProgram", handle, *options)
        ask("CompiledResult", *logs)
    elif word == "compile":
        call("Complete", handle)
        ask("LinkedCubin", "LinkedPtx", *logs)
    else:
        add(word)
call("DestroyProgram" if is_nvvm else "Destroy", ctypes.byref(handle))
