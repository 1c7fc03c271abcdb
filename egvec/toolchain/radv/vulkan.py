"""A program that creates a Vulkan compute pipeline for entry points of SPIR-V files, and runs none of them.

    python vulkan.py [FILE ENTRY]...

The driver prints its assembly to standard error, where `SEPARATOR` goes before each shader's. This is a process of
its own because the driver reads its options from the environment once, and aborts on a shader that it dislikes. It
imports only the standard library.
"""

import ctypes
import sys
from ctypes import byref, c_char_p, c_size_t, c_uint32, c_uint64, c_void_p
from pathlib import Path
from typing import Any

LOADER = "libvulkan.so.1"
SEPARATOR = "=== next shader ==="

_VULKAN_1_3 = 1 << 22 | 3 << 12
_COMPUTE_STAGE = 0x20
_STORAGE_BUFFER = 7
_BINDINGS, _PUSH_CONSTANT_BYTES = 64, 256  # Enough for IREE's shaders.

# Values of VkStructureType.
_APPLICATION, _INSTANCE, _QUEUE, _DEVICE = 0, 1, 2, 3
_SHADER_MODULE, _SHADER_STAGE, _COMPUTE_PIPELINE, _PIPELINE_LAYOUT, _SET_LAYOUT = 16, 18, 29, 30, 32
_FEATURES_1_1, _FEATURES_1_2, _FEATURES_1_3, _FEATURES = 49, 51, 53, 1000059000


def struct(*fields: Any) -> Any:
    """A C struct with these fields in order. A plain int stands for a uint32_t."""
    values = [c_uint32(field) if isinstance(field, int) else field for field in fields]
    layout = [(f"field{i}", type(value)) for i, value in enumerate(values)]
    return type("Struct", (ctypes.Structure,), {"_fields_": layout})(*values)


def create_info(kind: int, *fields: Any, chain: Any = None) -> Any:
    """A Vulkan create-info: its type, the next struct in its chain, no flags, and then its own fields."""
    return struct(kind, ctypes.pointer(chain) if chain else c_void_p(), 0, *fields)


class Driver:
    def __init__(self) -> None:
        self.api = ctypes.CDLL(LOADER)
        application = struct(_APPLICATION, c_void_p(), c_char_p(), 0, c_char_p(), 0, _VULKAN_1_3)
        info = create_info(_INSTANCE, ctypes.pointer(application), 0, c_void_p(), 0, c_void_p())
        instance, self.gpu, self.device = c_void_p(), c_void_p(), c_void_p()
        self.call("vkCreateInstance", byref(info), None, byref(instance))
        self.call("vkEnumeratePhysicalDevices", instance, byref(c_uint32(1)), byref(self.gpu))
        if not self.gpu:
            sys.exit("error: the driver offers no device")
        queue = create_info(_QUEUE, 0, 1, ctypes.pointer(ctypes.c_float(1)))
        layers_and_extensions = (0, c_void_p(), 0, c_void_p())
        info = create_info(_DEVICE, 1, ctypes.pointer(queue), *layers_and_extensions, c_void_p(), chain=self.features())
        self.call("vkCreateDevice", self.gpu, byref(info), None, byref(self.device))

        bindings = [struct(number, _STORAGE_BUFFER, 1, _COMPUTE_STAGE, c_void_p()) for number in range(_BINDINGS)]
        info = create_info(_SET_LAYOUT, _BINDINGS, ctypes.pointer(struct(*bindings)))
        buffers = self.create("vkCreateDescriptorSetLayout", info)
        constants = struct(_COMPUTE_STAGE, 0, _PUSH_CONSTANT_BYTES)
        info = create_info(_PIPELINE_LAYOUT, 1, ctypes.pointer(buffers), 1, ctypes.pointer(constants))
        self.layout = self.create("vkCreatePipelineLayout", info)

    def call(self, function: str, *arguments: Any) -> None:
        if (status := getattr(self.api, function)(*arguments)) < 0:
            sys.exit(f"error: {function} returned {status}")

    def create(self, function: str, info: Any) -> c_uint64:
        handle = c_uint64()
        self.call(function, self.device, byref(info), None, byref(handle))
        return handle

    def features(self) -> Any:
        """Every feature that the device has, such as 8-bit integers, but for bounds checks, which would be counted."""
        chain: Any = c_void_p()
        for kind in (_FEATURES_1_3, _FEATURES_1_2, _FEATURES_1_1, _FEATURES):
            chain = ctypes.pointer(struct(kind, chain, (c_uint32 * 64)()))
        self.api.vkGetPhysicalDeviceFeatures2(self.gpu, chain)
        chain.contents.field2[0] = False  # robustBufferAccess
        return chain.contents

    def load(self, code: bytes) -> c_uint64:
        return self.create("vkCreateShaderModule", create_info(_SHADER_MODULE, c_size_t(len(code)), c_char_p(code)))

    def compile(self, module: c_uint64, entry: str) -> None:
        stage = create_info(_SHADER_STAGE, _COMPUTE_STAGE, module, c_char_p(entry.encode()), c_void_p())
        info = create_info(_COMPUTE_PIPELINE, stage, self.layout, c_uint64(), 0)
        self.call("vkCreateComputePipelines", self.device, c_uint64(), 1, byref(info), None, byref(c_uint64()))


def main(arguments: list[str]) -> None:
    driver = Driver()
    modules = {path: driver.load(Path(path).read_bytes()) for path in dict.fromkeys(arguments[::2])}
    for path, entry in zip(arguments[::2], arguments[1::2]):
        print(SEPARATOR, file=sys.stderr, flush=True)
        driver.compile(modules[path], entry)


if __name__ == "__main__":
    main(sys.argv[1:])
