"""How much slower real programs run under waitgraph, from its start to its final report."""

import shutil
import socket
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from compare import Ratio, compare, geometric_mean
from measure import WATCH, Run, has_exited, print_table, run_quietly

SCALES = (1, 10)

Program = Callable[[Path, int, Sequence[str]], Run]  # A folder, a scale, and what to run it under.


def db_bench(folder: Path, scale: int, prefix: Sequence[str]) -> Run:
    return run_quietly([*prefix, "db_bench", f"--db={folder}/db", f"--num={7_000 * scale}",
                        "--benchmarks=fillrandom,readrandom", "--threads=2", "--seed=1"], False)


def pigz(folder: Path, scale: int, prefix: Sequence[str]) -> Run:
    return run_quietly([*prefix, "pigz", "-p", "2", "-c", *[f"{folder}/numbers"] * scale], False)


def sysbench(_folder: Path, scale: int, prefix: Sequence[str]) -> Run:
    return run_quietly([*prefix, "sysbench", "threads", "--threads=4", f"--events={100 * scale}",
                        "--time=0", "run"], False)


def load_memcached(port: int, batches: int, server: int) -> None:
    batch = b"".join(b"set k%d 0 0 1 noreply\r\nx\r\nget k%d\r\n" % (i, i) for i in range(100))
    with socket.socket() as client:
        while client.connect_ex(("127.0.0.1", port)) != 0 and not has_exited(server):
            time.sleep(0.001)
        for _ in range(batches):
            client.sendall(batch + b"mn\r\n")
            tail = b""
            while not tail.endswith(b"MN\r\n"):
                tail = tail[-4:] + client.recv(65536)
        client.sendall(b"shutdown\r\n")
        client.recv(1)


def memcached(_folder: Path, scale: int, prefix: Sequence[str]) -> Run:
    """Timed until its client is done, since it then takes up to a second to notice."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    times = [time.monotonic()]

    def load(server: int) -> None:
        load_memcached(port, 300 * scale, server)
        times.append(time.monotonic())

    result = run_quietly([*prefix, "memcached", "-u", "root", "-l", "127.0.0.1", "-p", str(port),
                          "--enable-shutdown"], False, load)
    result.seconds = times[1] - times[0]
    return result


PROGRAMS: dict[str, Program] = {"db_bench": db_bench, "pigz": pigz, "sysbench": sysbench,
                                "memcached": memcached}


def program_rows(folder: Path, scale: int, seconds: float) -> Iterator[list[str]]:
    walls: list[Ratio] = []
    cpus: list[Ratio] = []
    for name, program in PROGRAMS.items():
        if not shutil.which(name):
            yield [name, "not installed", "", "", ""]
            continue
        times = compare(partial(program, folder, scale, []), partial(program, folder, scale, WATCH),
                        seconds)
        walls.append(times.wall())
        cpus.append(times.cpu())
        yield [name, f"{times.base(lambda run: run.seconds):.2f}", str(walls[-1]), str(cpus[-1]),
               str(len(times.rounds))]
    if walls:
        yield ["Geometric mean", "", str(geometric_mean(walls)), str(geometric_mean(cpus)), ""]


def control_row(folder: Path, seconds: float) -> list[str]:
    """What the method makes of no difference at all."""
    native = partial(pigz, folder, SCALES[0], [])
    times = compare(native, native, seconds)
    return ["pigz against itself", f"{times.base(lambda run: run.seconds):.2f}", str(times.wall()),
            str(times.cpu()), str(len(times.rounds))]


def rows(folder: Path, seconds: float) -> Iterator[list[str]]:
    (folder / "numbers").write_text("".join(f"{i * i}\n" for i in range(200_000)))
    for scale in SCALES:
        yield from program_rows(folder, scale, seconds * scale)
    if shutil.which("pigz"):
        yield control_row(folder, seconds)


def programs(seconds: float) -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(["Program", "Native, s", "Wall", "CPU", "Rounds"], rows(Path(folder), seconds))
