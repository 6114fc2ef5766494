"""vllm_answer.py MODEL: starts `vllm serve` on the CPU, prints its first answer, and stops it.

vLLM probes addresses outside the machine, so this runs only in a network namespace that has nothing
but loopback, as after `unshare -rn`.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

SET_FLAGS, UP_AND_RUNNING = 0x8914, 0x41
KEY = "made-up-for-this-test"

if len(Path("/proc/net/route").read_text().splitlines()) > 1:
    sys.exit("vllm_answer.py: start it under `unshare -rn`")
with socket.socket() as handle:
    fcntl.ioctl(handle, SET_FLAGS, struct.pack("16sH14x", b"lo", UP_AND_RUNNING))

environment = os.environ | {
    "VLLM_API_KEY": KEY,
    "VLLM_HOST_IP": "127.0.0.1",
    "VLLM_NO_USAGE_STATS": "1",
    "VLLM_CPU_KVCACHE_SPACE": "1",
    "VLLM_CPU_OMP_THREADS_BIND": "nobind",
    "GLOO_SOCKET_IFNAME": "lo",
    "HF_HUB_OFFLINE": "1",
}
command = [sys.executable, Path(sys.executable).with_name("vllm"), "serve", sys.argv[1]]
command += ["--host=127.0.0.1", "--max-model-len=256", "--max-num-seqs=2", "--dtype=float32"]
question = urllib.request.Request(
    "http://127.0.0.1:8000/v1/completions",
    json.dumps({"prompt": "The capital of France is", "max_tokens": 8, "temperature": 0}).encode(),
    {"Content-Type": "application/json", "Authorization": f"Bearer {KEY}"},
)
client = urllib.request.build_opener(urllib.request.ProxyHandler({}))
log = Path(os.environ["HOME"], "vllm.log")
with (
    log.open("wb") as output,
    subprocess.Popen(command, env=environment, stdout=output, stderr=output) as server,
):
    while server.poll() is None:
        try:
            print(json.load(client.open(question))["choices"][0]["text"])
        except OSError:
            time.sleep(0.1)
            continue
        server.terminate()
        break
    else:
        sys.exit(log.read_text())
