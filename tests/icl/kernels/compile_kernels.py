"""`compile_kernels.py CAPABILITY...`: compile, with no GPU, what would be launched on one.

It prints a JSON line for each kernel. It is a script since Triton cannot compile in a process that
interprets.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime import JITFunction, driver

from ridgelab.icl.kernels.dispatch import TRITON_LARGEST_DIM
from ridgelab.icl.kernels.dmmse import in_triton as dmmse
from ridgelab.icl.kernels.ridge import in_triton as ridge

RUN = JITFunction.run


def dims_for_every_tile(module, dtype):
    """The least and the greatest D of each tile: ridge masks the one, and not the other."""
    tiles = {}
    for dim in range(1, TRITON_LARGEST_DIM + 1):
        tiles.setdefault(module.tile(dim, dtype).width, []).append(dim)
    return sorted({8, *(dims[end] for dims in tiles.values() for end in (0, -1))})


def spilled_bytes(kernel):
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(kernel.asm["cubin"])
        command = [triton.knobs.nvidia.cuobjdump.path, "-res-usage", file.name]
        usage = subprocess.check_output(command, text=True)
    return int(re.search(r"STACK:(\d+)", usage)[1])


def describe(kernel, dim):
    ptx = kernel.asm["ptx"]
    return {
        "dim": dim,
        "name": kernel.name,
        "hash": kernel.hash,
        "spilled": spilled_bytes(kernel) if dim == 8 else None,
        "shared": kernel.metadata.shared,
        "rough": sorted(set(re.findall(r"\.tf32|approx\S*f64|\batom\.", ptx))),
        "tensor_cores": "mma" in ptx,
    }


def main(capability):
    driver.set_active(
        SimpleNamespace(
            get_current_device=lambda: capability,
            get_current_stream=lambda device: 0,
            get_current_target=lambda: GPUTarget("cuda", capability, 32),
        )
    )
    built = []
    JITFunction.run = lambda *args, **options: built.append(
        RUN(*args, **options | {"warmup": True})
    )
    for dtype in (torch.float32, torch.float64):
        for module in (ridge, dmmse):
            for dim in dims_for_every_tile(module, dtype):
                # Triton would by default compile anew for sizes of 1, and for multiples of 16.
                for prompts, points, size in [(1, 1, 1), (64, 16, 2048), (67, 41, 3000)]:
                    shapes = [(prompts, points, dim), (prompts, points), (size, dim)]
                    inputs = [torch.ones(shape, dtype=dtype) for shape in shapes]
                    module.predict(*inputs[: 2 if module is ridge else 3], 0.25)
                for kernel in {kernel.hash: kernel for kernel in built}.values():
                    target = {"capability": capability, "bytes": dtype.itemsize}
                    print(json.dumps(target | describe(kernel, dim)))
                built.clear()


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        main(int(argument))
