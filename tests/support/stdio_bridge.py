"""A program whose standard input and output lead to the `ToolServer` on a loopback port.

It starts in milliseconds, where a program that imports the SDK takes seconds.
"""

import json
import os
import socket
import sys
import threading

server = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
facts = {"pid": os.getpid(), "args": sys.argv[2:], "env": dict(os.environ), "cwd": os.getcwd()}
server.sendall(json.dumps(facts).encode() + b"\n")
os.write(1, os.fsencode(os.environ.get("STDOUT", "")))
os.write(2, os.fsencode(os.environ.get("STDERR", "")))


def forward():
    while data := os.read(0, 65536):
        server.sendall(data)
    os._exit(0)


threading.Thread(target=forward, daemon=True).start()
while data := server.recv(65536):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
