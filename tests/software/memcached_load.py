"""Stores more in the memcached on the given port than it has room for, from several connections."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor


def store(client):
    with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as server:
        for key in range(3000):
            server.sendall(b"set %d-%d 0 0 999\r\n%s\r\n" % (client, key, b"x" * 999))
            server.recv(100)
        server.sendall(b"version\r\n")
        return server.recv(100).split()[0]


with ThreadPoolExecutor(4) as pool:
    print(list(pool.map(store, range(4))))
