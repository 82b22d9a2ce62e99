"""Live nodes as processes over TLS on loopback: speed, latency, memory, and 10,000 sites. Needs Linux."""

import json
import math
import random
import socket
import subprocess
import threading
import time
import tomllib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import tasks
from harness import Context, Figure

FEATURES = ["a", "b", "c", "d"]
BLOCK = 10_000
MEGABYTE = 1e6


class Node:
    """A running `halk node`. Unless its answers are wanted, they are thrown away."""

    def __init__(self, context: Context, config: Path, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin is not None
        self.context, self.config, self.process, self.input = context, config, process, process.stdin

    def status(self) -> dict[str, Any]:
        status: dict[str, Any] = json.loads(self.context.run("status", self.config, "--json"))
        return status

    def wait_until(self, test: Callable[[dict[str, Any]], bool]) -> None:
        for _ in range(600):
            try:
                if (status := self.status())["running"] and test(status):
                    return
            except RuntimeError:
                if self.process.poll() is not None:
                    raise
            time.sleep(0.1)
        raise RuntimeError(f"{self.config} never became ready")

    def write(self, data: bytes) -> None:
        self.input.write(data)
        self.input.flush()

    def stream(self, blocks: Iterable[bytes], lines: int) -> None:
        """Writes the blocks, and returns when this many lines have been answered."""

        def write_all() -> None:
            for block in blocks:
                self.write(block)

        writer = threading.Thread(target=write_all, daemon=True)
        writer.start()
        read_lines(self.process.stdout, lines)
        writer.join()

    def memory(self, field: str = "VmHWM") -> int:
        """Resident bytes: the peak by default, or the present with VmRSS."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.split(f"{field}:")[1].split()[0])


def read_lines(output: IO[bytes] | None, lines: int) -> None:
    while lines > 0:
        chunk = output.read1(1 << 16)  # type: ignore[union-attr]
        if not chunk:
            raise RuntimeError("the node stopped answering")
        lines -= chunk.count(b"\n")


@contextmanager
def running(context: Context, config: Path, answers: bool = True) -> Iterator[Node]:
    command = [str(context.halk), "node", str(config)]
    output = subprocess.PIPE if answers else subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=output, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield Node(context, config, process)
        finally:
            process.kill()


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


def deploy(context: Context, name: str, hosts: dict[str, int], features: list[str], *flags: object) -> Path:
    """Deploys each site to the node with its number."""
    ports, table = free_ports(max(hosts.values()) + 1), context.scratch / f"{name}.csv"
    table.write_text(
        "site,address\n" + "".join(f"{site},127.0.0.1:{ports[node]}\n" for site, node in hosts.items())
    )
    out = context.scratch / name
    context.run(
        "deploy", "--out", out, "--hosts", table, "--target", "y", "--features", ",".join(features), *flags
    )
    return out


def all_up(status: dict[str, Any]) -> bool:
    return all(peer["state"] == "up" for peer in status["peers"])


def blocks(seed: int, first: int, count: int, labelled: float = 1.0) -> Iterator[bytes]:
    """Blocks of JSON readings with rising times. The values repeat from block to block."""
    rng, lines = random.Random(seed), []
    for row in range(BLOCK):
        x = [rng.gauss(0, 1) for _ in FEATURES]
        cells = dict(zip(FEATURES, x, strict=True))
        if rng.random() < labelled:
            cells["y"] = math.sin(2 * x[0]) + x[1] * x[2] + 0.5 * x[3] + rng.gauss(0, 0.1)
        lines.append(
            f'{{"time":@{row:04},'
            + ",".join(f'"{name}":{value:.5f}' for name, value in cells.items())
            + "}\n"
        )
    template = "".join(lines).encode()
    return (template.replace(b"@", b"%d" % (block + 1)) for block in range(first, first + count))


def four_neighbours(context: Context) -> Iterator[Figure]:
    sites = ["hub", "n1", "n2", "n3", "n4"]
    edges = context.scratch / "star.csv"
    edges.write_text("from,to\n" + "".join(f"hub,{site}\n" for site in sites[1:]))
    out = deploy(context, "star-net", {site: k for k, site in enumerate(sites)}, FEATURES, "--edges", edges)
    with ExitStack() as stack:
        hub, *others = (
            stack.enter_context(running(context, out / site / "node.toml", site == "hub")) for site in sites
        )
        hub.wait_until(all_up)
        feeds = [b"".join(blocks(seed, 0, 6)).splitlines(keepends=True) for seed in range(1, 5)]
        fed, start = [0] * 4, time.perf_counter()

        def feed_neighbours() -> None:
            """Keeps each neighbour at 1,000 readings a second, ten at a time and each at its own moment."""
            for k, (node, lines) in enumerate(zip(others, feeds, strict=True)):
                due = int(1000 * (time.perf_counter() - start) + 2.5 * k) // 10 * 10
                node.write(b"".join(lines[fed[k] : due]))
                fed[k] = due

        waits = []
        for tick, line in enumerate(next(blocks(0, 0, 1)).splitlines(keepends=True)):
            feed_neighbours()
            time.sleep(max(0.0, start + tick / 1000 - time.perf_counter()))
            sent = time.perf_counter()
            hub.write(line)
            read_lines(hub.process.stdout, 1)
            waits.append(1000 * (time.perf_counter() - sent))
        waits.sort()
        detail = (
            f"median {waits[BLOCK // 2]:.3f} ms, worst {waits[-1]:.1f} ms; each neighbour at the same rate"
        )
        yield Figure(
            "p99 from reading to prediction, 1,000 a second",
            waits[BLOCK * 99 // 100],
            "ms",
            at_most=1,
            detail=detail,
        )

        def interleaved(blocks: Iterable[bytes]) -> Iterator[bytes]:
            for block in blocks:
                feed_neighbours()
                yield block

        burst, before, began = list(blocks(0, 1, 100)), hub.status()["peers"], time.perf_counter()
        hub.stream(interleaved(burst), len(burst) * BLOCK)
        rate, after = len(burst) * BLOCK / (time.perf_counter() - began), hub.status()
        outward, inward = (
            [new[key] - old[key] for old, new in zip(before, after["peers"], strict=True)]
            for key in ("sent", "received")
        )
        if not all_up(after) or min(outward + inward) == 0:
            raise RuntimeError(f"a neighbour was not live: {after['peers']}")
        detail = f"{sum(outward)} messages sent, {sum(inward)} received"
        yield Figure(
            "readings through one node with four live neighbours", rate, "/s", at_least=50_000, detail=detail
        )
        yield Figure("peak memory of that one-site node", hub.memory() / MEGABYTE, "MB", at_most=40)


def long_run(context: Context) -> Iterator[Figure]:
    out = deploy(context, "pair", {"here": 0, "offline": 1}, FEATURES)
    with running(context, out / "here/node.toml") as node:
        peaks = []
        for first, count in [(0, 100), (100, 900)]:
            node.stream(blocks(0, first, count, labelled=0.5), count * BLOCK)
            peaks.append(node.memory())
        disk = sum(file.stat().st_size for file in (out / "here/state").iterdir())
    detail = f"neighbour offline, half of the labels never come; state folder {disk / MEGABYTE:.0f} MB"
    yield Figure("peak memory over 10 million readings", peaks[1] / MEGABYTE, "MB", at_most=40, detail=detail)
    yield Figure("the same, over the peak of the first million", peaks[1] / peaks[0], "x", at_most=1.1)


def many_sites(context: Context, count: int, rounds: int, processes: int = 4) -> Iterator[Figure]:
    """Sites on a square, shared among nodes in strips, and fed round by round."""
    rng = random.Random(1)
    places = {f"s{k}": (rng.random(), rng.random()) for k in range(count)}
    hosts = {site: int(x * processes) for site, (x, _) in sorted(places.items(), key=lambda site: site[1])}
    coordinates = context.scratch / f"places-{count}.csv"
    coordinates.write_text("site,x,y\n" + "".join(f"{site},{x},{y}\n" for site, (x, y) in places.items()))
    out = deploy(context, f"field-{count}", hosts, ["a", "b"], "--sites", coordinates)
    feeds: list[list[list[bytes]]] = [[[] for _ in range(processes)] for _ in range(rounds)]
    for now, shares in enumerate(feeds):
        for site, (x, y) in places.items():
            a, b = rng.gauss(0, 1), rng.gauss(0, 1)
            label = math.sin(2 * a + 3 * x) + y * b + rng.gauss(0, 0.1)
            shares[hosts[site]].append(f"{now},{site},{a:.4f},{b:.4f},{label:.4f}\n".encode())
    with ExitStack() as stack:
        configs = sorted(
            out.glob("*/node.toml"),
            key=lambda path: hosts[tomllib.loads(path.read_text())["site"][0]["name"]],
        )
        nodes = [stack.enter_context(running(context, config)) for config in configs]
        for node in nodes:
            node.wait_until(all_up)
            node.write(b"time,site,a,b,y\n")
        start = time.perf_counter()
        for shares in feeds:
            for node, lines in zip(nodes, shares, strict=True):
                threading.Thread(target=node.write, args=(b"".join(lines),), daemon=True).start()
            readers = [
                threading.Thread(target=read_lines, args=(node.process.stdout, len(lines)))
                for node, lines in zip(nodes, shares, strict=True)
            ]
            for reader in readers:
                reader.start()
            for reader in readers:
                reader.join()
        seconds, memory = time.perf_counter() - start, sum(node.memory() for node in nodes)
        statuses = [node.status() for node in nodes]
    sites, peers = ([entry for status in statuses for entry in status[key]] for key in ("sites", "peers"))
    if sum(site["readings"] for site in sites) != count * rounds:
        raise RuntimeError("readings went missing")
    crossing = sum(link["peer"] is not None for site in sites for link in site["links"])
    drops = sum(sum(peer["drops"].values()) for peer in peers)
    per_reading = sum(peer["bytes_sent"] for peer in peers) / crossing / rounds
    name = f"{count:,} sites of {rounds:,} rows on {processes} nodes"
    yield Figure(f"{name}: time", seconds, "s", detail=f"{crossing} links between nodes, {drops} drops")
    yield Figure(
        f"{name}: peak memory per site",
        memory / count / 1e3,
        "kB",
        detail=f"{memory / MEGABYTE:.0f} MB in all",
    )
    detail = f"{per_reading * 1440 / 1e3:.0f} kB a day at a reading a minute, without TLS and TCP"
    yield Figure(f"{name}: per link and reading", per_reading, "bytes", detail=detail)


def cluster_against_fit(context: Context) -> Iterator[Figure]:
    for task in tasks.given(context):
        arguments = task.arguments()
        fit, cluster = (
            context.fit(*arguments),
            json.loads(context.run("cluster", *arguments, "--processes", 3, "--json")),
        )
        score = "rmse" if "rmse" in fit["score"] else "log_loss"
        ratio, detail = cluster["score"][score] / fit["score"][score], f"{cluster['seconds']['total']:.1f} s"
        yield Figure(
            f"{task.name}: {score} of cluster over that of fit",
            ratio,
            "x",
            at_most=1.05,
            at_least=0.95,
            detail=detail,
        )


def run(context: Context) -> Iterator[Figure]:
    yield from four_neighbours(context)
    yield from long_run(context)
    yield from many_sites(context, 10_000, 100)
    yield from many_sites(context, 1_000, 2_000)
    yield from cluster_against_fit(context)
