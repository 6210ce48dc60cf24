"""Prints a tiny x86-64 core, with each note that the reader knows and a thread on a futex."""

import struct
import sys

BASE = 0x10000


def note(kind, body):
    return struct.pack("<III8s", 5, len(body), kind, b"CORE") + body + bytes(-len(body) % 4)


registers = [0] * 27
registers[10], registers[15] = 2**64 - 512, 202  # An interrupted futex call.
registers[12:15] = 2, 128, BASE  # Its value, operation and word.
registers[16], registers[19], registers[21] = BASE + 64, BASE + 128, BASE + 192  # pc, sp and fs.
notes = (note(1, struct.pack("<32xi76x27Q8x", 7, *registers))
         + note(3, struct.pack("<24xi12x16s80x", 7, b"program"))
         + note(6, struct.pack("<6Q", 9, BASE, 33, BASE + 4096, 0, 0))
         + note(0x46494C45, struct.pack("<5Q", 1, 4096, BASE, BASE + 4096, 0) + b"/memfd:waitgraph-ledger\0"))
memory = struct.pack("<IIiII", 2, 0, 7, 1, 0).ljust(256, b"\0")
start = 64 + 2 * 56
sys.stdout.buffer.write(
    struct.pack("<4s5B7xHHI3QI6H", b"\x7fELF", 2, 1, 1, 0, 0, 4, 62, 1, 0, 64, 0, 0, 64, 56, 2, 0, 0, 0)
    + struct.pack("<II6Q", 4, 0, start, 0, 0, len(notes), 0, 4)
    + struct.pack("<II6Q", 1, 6, start + len(notes), BASE, 0, len(memory), len(memory), 1)
    + notes + memory)
