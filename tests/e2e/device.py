"""The GPU, through the driver."""

import ctypes
from array import array


class Gpu:
    def __init__(self):
        self.driver = ctypes.CDLL("libcuda.so.1")
        self.call("cuInit", 0)
        context = ctypes.c_void_p()
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
        self.call("cuCtxSetCurrent", context)
        self.arch = f"sm_{self.attribute(75)}{self.attribute(76)}"  # compute capability

    def call(self, name, *arguments):
        if result := getattr(self.driver, name)(*arguments):
            raise OSError(f"{name} gave CUDA error {result}")

    def attribute(self, number):
        value = ctypes.c_int()
        self.call("cuDeviceGetAttribute", ctypes.byref(value), number, 0)
        return value.value

    def launch(self, code, name, values, blocks=1, threads=1):
        """Runs a kernel on one array of ints, and returns what it leaves there."""
        module, function, memory = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p()
        data = array("i", values)
        host, size = ctypes.c_void_p(data.buffer_info()[0]), ctypes.c_size_t(4 * len(data))
        self.call("cuModuleLoadData", ctypes.byref(module), code)
        self.call("cuModuleGetFunction", ctypes.byref(function), module, name.encode())
        self.call("cuMemAlloc_v2", ctypes.byref(memory), size)
        self.call("cuMemcpyHtoD_v2", memory, host, size)
        arguments = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
        self.call("cuLaunchKernel", function, blocks, 1, 1, threads, 1, 1, 0, None, arguments, None)
        self.call("cuMemcpyDtoH_v2", host, memory, size)
        self.call("cuMemFree_v2", memory)
        self.call("cuModuleUnload", module)
        return list(data)
