"""A program like `egvec/measure/vulkan.py`, for IREE's shaders, which have many buffers and a file each.

python pipelines.py PATH_OF_VULKAN_PY [FILE ENTRY]...
"""

from __future__ import annotations

import ctypes
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

_BINDINGS, _PUSH_CONSTANT_BYTES = 64, 256


def main(library: str, *arguments: str) -> None:
    vk = SimpleNamespace(**runpy.run_path(library))  # Importing it would import all of egvec.measure.
    driver, stage = vk.Driver(), vk._COMPUTE_STAGE
    bindings = vk.struct(*(vk.struct(n, vk._STORAGE_BUFFER, 1, stage, ctypes.c_void_p()) for n in range(_BINDINGS)))
    info = vk.create_info(vk._SET_LAYOUT, _BINDINGS, ctypes.pointer(bindings))
    buffers, constants = driver.create("vkCreateDescriptorSetLayout", info), vk.struct(stage, 0, _PUSH_CONSTANT_BYTES)
    info = vk.create_info(vk._PIPELINE_LAYOUT, 1, ctypes.pointer(buffers), 1, ctypes.pointer(constants))
    driver.layout = driver.create("vkCreatePipelineLayout", info)
    for path, entry in zip(arguments[::2], arguments[1::2]):
        print(vk.SEPARATOR, file=sys.stderr, flush=True)
        driver.compile(driver.load(Path(path).read_bytes()), entry)


if __name__ == "__main__":
    main(*sys.argv[1:])
