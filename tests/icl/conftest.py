from functools import cache

import pytest


@pytest.fixture(autouse=True)
def patch_triton_once_a_launch(request, monkeypatch):
    """Halve the time of Triton's interpreter.

    It swaps the whole language for interpreted functions at every call of a helper such as
    `tl.sum`, although the first swap lasts until the launch ends.
    """
    if not request.node.get_closest_marker("interpreter"):
        return
    from triton.runtime import interpreter

    if not hasattr(interpreter, "_patch_lang"):  # a later Triton is only slower to test
        return
    patch, launch = cache(interpreter._patch_lang), interpreter.GridExecutor.__call__

    def launch_afresh(*args, **options):
        patch.cache_clear()
        return launch(*args, **options)

    monkeypatch.setattr(interpreter, "_patch_lang", patch)
    monkeypatch.setattr(interpreter.GridExecutor, "__call__", launch_afresh)
