"""`isolated.py FD PORT COMMAND...`, in a new network namespace: runs a server until standard input closes.

FD is a listening socket from outside. Its connections are relayed to the server's PORT.
"""

import fcntl
import socket
import struct
import subprocess
import sys
import threading
from contextlib import suppress

SET_INTERFACE_FLAGS, UP = 0x8914, 1


def pump(source, target):
    target.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with suppress(OSError):
        while data := source.recv(1 << 16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


def relay(client, port):
    with suppress(OSError), client, socket.create_connection(("127.0.0.1", port)) as server:
        threading.Thread(target=pump, args=(client, server), daemon=True).start()
        pump(server, client)


def accept(door, port):
    while True:
        threading.Thread(target=relay, args=(door.accept()[0], port), daemon=True).start()


def switch_loopback_on():
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))


def without_network(*command):
    """The command, in a network of its own that has only loopback."""
    start = "import os, runpy, sys; runpy.run_path(sys.argv[1])['switch_loopback_on']();"
    start += "os.execv(sys.argv[2], sys.argv[2:])"
    return ["unshare", "--map-root-user", "--net", sys.executable, "-c", start, __file__, *command]


def main():
    descriptor, port, *command = sys.argv[1:]
    switch_loopback_on()
    threading.Thread(target=accept, args=(socket.socket(fileno=int(descriptor)), int(port)), daemon=True).start()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as server:
        sys.stdin.read()
        server.kill()


if __name__ == "__main__":
    main()
