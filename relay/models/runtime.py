"""llama.cpp's server, as a child process: loading a model holds Python's lock for seconds.

It reads its key from standard input, prints its address, and ends when that input closes. So it
never outlives its parent.
"""

import os
import signal
import sys

import xllamacpp


def main(path: str, window: str, template: str = "") -> None:
    # Ctrl-C reaches the whole process group, and only means to stop a reply.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    params = xllamacpp.CommonParams()
    params.model.path, params.chat_template = path, template
    params.n_ctx, params.n_parallel = int(window), 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = min(cores or 1, 8)
    # The runtime always opens a port, so it is a loopback one behind a random key.
    params.hostnames, params.port, params.api_keys = ["127.0.0.1"], 0, [input()]
    params.ui, params.offline, params.verbosity = False, True, 0
    # Small batches let a stopped reply end soon, even while the prompt is being read.
    params.n_batch = params.n_ubatch = 128
    # What it has read is kept, so a step or a turn reads only what is new. Other conversations'
    # wait in this much memory. Without flash attention, a CPU writes a third faster.
    params.cache_prompt, params.cache_ram_mib, params.flash_attn_type = True, 2048, 0
    try:
        server = xllamacpp.Server(params)
    except RuntimeError:
        sys.exit(1)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
