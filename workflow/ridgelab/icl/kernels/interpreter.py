"""Triton's interpreter, which runs the GPU kernels on the CPU, one program after another."""

import triton

ACTIVE: bool = triton.knobs.runtime.interpret

# In the interpreter an operation takes about as long on many prompts as on few. So each program
# gets this many times the prompts that it has on a GPU, and a whole condition of the paper takes
# about a minute.
WIDENING = 16 if ACTIVE else 1
