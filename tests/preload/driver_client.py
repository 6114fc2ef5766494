"""Hands PTX to the driver, runs its kernel `k`, and prints all that the driver tells.

driver_client.py HOW FUNCTION WORDS...: HOW is `dlsym` or `address`, for cuGetProcAddress. A word is
a file, or OPTION=VALUE by the number of a CUjit_option.
"""

import hashlib
import re
import sys
from ctypes import CDLL, CFUNCTYPE, addressof, byref, create_string_buffer, string_at
from ctypes import c_double as double
from ctypes import c_int as integer
from ctypes import c_uint64 as word
from ctypes import c_void_p as pointer
from pathlib import Path

how, function, *words = sys.argv[1:]
driver = CDLL("libcuda.so.1")
files = [text for text in words if "=" not in text]
info, errors = create_string_buffer(4000), create_string_buffer(4000)
settings = {3: addressof(info), 4: len(info), 5: addressof(errors), 6: len(errors), 2: 0}
settings |= dict(map(int, text.split("=")) for text in words if "=" in text)
count = len(settings)
names, values = (integer * count)(*settings), (word * count)(*settings.values())


def find(name):
    if how == "dlsym":
        return getattr(driver, name)
    found = pointer()
    name = name.removesuffix("_v2").encode()
    assert driver.cuGetProcAddress_v2(name, byref(found), 12000, word(0), None) == 0
    return CFUNCTYPE(integer)(found.value)


def call(name, *arguments):
    result = find(name)(*arguments)
    told = values[1] == len(info.value), values[3] == len(errors.value)
    print(name, result, re.sub(rb"time = [\d.]+", b"", info.value), errors.value, told)
    if result != 0:
        sys.exit()


def link():
    state, cubin, size = pointer(), pointer(), word()
    call("cuLinkCreate_v2", count, names, values, byref(state))
    for file in files:
        data, kind = Path(file).read_bytes(), int(file.endswith(".ptx"))
        if function == "cuLinkAddFile":
            call("cuLinkAddFile_v2", state, kind, file.encode(), 0, None, None)
        else:
            call("cuLinkAddData_v2", state, kind, data, word(len(data)), b"input", 0, None, None)
    call("cuLinkComplete", state, byref(cubin), byref(size))
    image = string_at(cubin, size.value)
    print(hashlib.sha256(image).hexdigest())
    call("cuLinkDestroy", state)
    return image


context, module, kernel = pointer(), pointer(), pointer()
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", byref(context), 0)
call("cuCtxSetCurrent", context)
image = Path(files[0]).read_bytes() if "Data" in function else files[0].encode()
if function.startswith("cuLink"):
    call("cuModuleLoadData", byref(module), link())
elif function.startswith("cuLibrary"):
    library = pointer()
    call(function, byref(library), image, names, values, count, None, None, 0)
    call("cuLibraryGetModule", byref(module), library)
else:
    call(function, byref(module), image, *[count, names, values] * function.endswith("Ex"))

print("timed", values[4] != 0)
call("cuModuleGetFunction", byref(kernel), module, b"k")
for attribute in range(8):
    value = integer()
    find("cuFuncGetAttribute")(byref(value), attribute, kernel)
    print(value.value)
buffer, result = word(), double(0.5)
call("cuMemAlloc_v2", byref(buffer), word(8))
call("cuMemcpyHtoD_v2", buffer, byref(result), word(8))
call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, (pointer * 1)(addressof(buffer)), None)
call("cuMemcpyDtoH_v2", byref(result), buffer, word(8))
print(result.value)
