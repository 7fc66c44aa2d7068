"""What only a new process can show: peak memory, what an import loads, a missing cache."""

import os
import subprocess
import sys
from pathlib import Path

import ridgelab


def run_python(code, **variables):
    environment = {**os.environ, "PYTHONPATH": str(Path(ridgelab.__file__).parent.parent)}
    return subprocess.check_output([sys.executable, "-c", code], env=environment | variables)


def test_a_million_tasks_fit_in_a_gibibyte_on_both_paths():
    # K = 2 keeps this quick: the prompts × M values alone would fill the gibibyte.
    peak = run_python("""
import resource, sys, ridgelab
pool, (x, y) = ridgelab.sample_pool(8, 2**20), ridgelab.sample_prompts(8, 2, 0.25, 256)
fused = ridgelab.dmmse(x, y, pool, 0.25)
by_torch = ridgelab.dmmse(x.requires_grad_(), y, pool, 0.25)
assert (by_torch - fused).abs().max() < 1e-3
if sys.platform == "linux":  # where ru_maxrss would start from the parent's
    print(1024 * int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
else:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
""")
    assert int(peak) < 2**30


def test_importing_is_light_and_needs_neither_snakemake_nor_a_writable_cache():
    code = """
import sys, ridgelab
assert not {"torch", "numba", "pandas", "numpy"} & set(sys.modules)
ridgelab.plot_mse_vs_k
assert "torch" not in sys.modules
[getattr(ridgelab, name) for name in ("ridge", "evaluate", "solve", "fit_polynomial")]
assert not {"snakemake", "triton"} & set(sys.modules)

# numba looks for a cache when a kernel is defined, so one small kernel shows that all compile.
import ridgelab.icl.kernels.dmmse.in_numba, ridgelab.icl.kernels.lasso.in_numba
import ridgelab.icl.kernels.ridge.in_numba
from ridgelab.jit import jit
assert jit()(lambda a: a + 1)(1) == 2
"""
    run_python(code, NUMBA_CACHE_LOCATOR_CLASSES="UserProvidedCacheLocator")
