"""A `python` that starts with the large libraries already imported.

Most of a small workflow's time goes to importing Snakemake, torch and matplotlib, again in every
process. Here a server imports them once, and forks for each command. The fork gets the caller's
arguments, folder, environment and streams, and imports ridgelab itself, so each job is still a
process of its own that runs the code on disk.

A fork does not get the caller's signals or resource limits. Tests of those use a real `python`.
"""

import json
import os
import socket
import sys

LIBRARIES = """
snakemake.cli snakemake.executors.local snakemake.executors.dryrun snakemake.report
smart_open pydantic.main pydantic.fields pandas scipy.linalg scipy.optimize torch
torch._dynamo numba seaborn matplotlib.backends.backend_pdf fontTools.subset typst
"""
STREAMS = [0, 1, 2]


def call(address, *arguments):
    """Have the server run `python *arguments`, and exit with that command's status."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b" "], STREAMS)
        server.sendall(json.dumps([arguments, os.getcwd(), dict(os.environ)]).encode())  # noqa: PTH109
        server.shutdown(socket.SHUT_WR)
        sys.exit(server.recv(1)[0])


def serve(address, python):
    """Import the libraries, and serve until standard input closes. `python` calls this server."""
    import gc
    import select
    import signal
    from importlib import import_module

    listener = socket.socket(socket.AF_UNIX)
    listener.bind(address)
    listener.listen(64)
    print("listening", flush=True)
    for name in LIBRARIES.split():
        import_module(name)
    _use_each_library_once()
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while sys.stdin not in select.select([sys.stdin, listener], [], [])[0]:
        caller, _ = listener.accept()
        if os.fork():
            caller.close()
            continue
        listener.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        if command := os.fork():
            caller.send(bytes([os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]) % 256]))
            os._exit(0)
        sys.executable = python  # so that Snakemake's jobs are forked too
        _exit_after(_run_command_of, caller)


def _use_each_library_once():
    """Each of these loads more modules, or builds tables, on its first use."""
    import io

    import numba
    import snakemake.cli
    import torch
    from matplotlib.figure import Figure

    numba.njit(lambda: 0)()
    snakemake.cli.get_argument_parser()
    torch.ones(1, device="meta").add(1).sum()
    figure = Figure(figsize=(1, 1))
    figure.suptitle("$x^2$")
    for kind in ("png", "pdf"):
        figure.savefig(io.BytesIO(), format=kind)


def _exit_after(function, *arguments):
    """Call it and exit as Python would, but without the second that unloading torch takes."""
    import atexit
    import threading
    import traceback

    status = 0
    try:
        function(*arguments)
    except SystemExit as stop:
        status = stop.code or 0
        if not isinstance(status, int):
            print(status, file=sys.stderr)
            status = 1
    except BaseException:
        traceback.print_exc()
        status = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


def _run_command_of(caller):
    import runpy

    for stream, given in zip(STREAMS, socket.recv_fds(caller, 1, 3)[1], strict=True):
        os.dup2(given, stream)
        os.close(given)
    with caller, caller.makefile() as request:
        arguments, folder, environment = json.load(request)
    os.chdir(folder)
    sys.modules["snakemake.workflow"].Workflow._rundir = folder  # which it notes on import
    os.environ.clear()
    os.environ.update(environment)
    match arguments:
        case ["-m", module, *rest]:
            sys.argv, sys.path[0] = [module, *rest], folder
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case ["-c", code, *rest]:
            sys.argv, sys.path[0] = ["-c", *rest], folder
            exec(code, {"__name__": "__main__"})
        case ["-P", *_]:  # this asks about `sys.path`, so it needs a real new Python
            os.execv(sys.orig_argv[0], [sys.orig_argv[0], *arguments])
        case [script, *_]:
            sys.argv, sys.path[0] = arguments, os.path.dirname(os.path.realpath(script))  # noqa: PTH120
            runpy.run_path(script, run_name="__main__")


if __name__ == "__main__":
    {"call": call, "serve": serve}[sys.argv[1]](*sys.argv[2:])
