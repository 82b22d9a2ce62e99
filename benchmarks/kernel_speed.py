"""The primal-dual learner against the cost of a bare kernel row, and against dlib's kernel RLS.

It needs gcc, g++, and dlib with OpenBLAS (on Debian: libdlib-dev and libopenblas-dev).
"""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import Context, Figure

NATIVE = Path(__file__).parent / "native"
SETTINGS = (
    "--target y --method halk --threads 1 --scale none"
    " --kernel gaussian --bandwidth 1 --step 0.1 --budget 1e-4"
)


def stream(rows: int) -> pd.DataFrame:
    """y = sin(a) b + 0.3 c d + noise of 0.1, from four standard normal features."""
    rng = np.random.default_rng(0)
    a, b, c, d, noise = rng.normal(size=(5, rows))
    return pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "y": np.sin(a) * b + 0.3 * c * d + 0.1 * noise})


def native(program: Path, atoms: int, given: str = "") -> list[float]:
    """The numbers that a program prints, from the fastest of three runs."""
    one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
    command = [str(program), str(atoms)]
    runs = [subprocess.check_output(command, input=given, text=True, env=one_thread) for _ in range(3)]
    return min([float(word) for word in output.split()] for output in runs)


def halk(context: Context, table: pd.DataFrame, atoms: int) -> tuple[float, float]:
    """Microseconds per row, and the RMSE over the second half."""
    data, predictions = context.scratch / "stream.csv", context.scratch / "predictions.csv"
    table.to_csv(data, index=False)
    runs = [
        context.fit(data, *SETTINGS.split(), "--max-atoms", atoms, "--predictions", predictions)
        for _ in range(3)
    ]
    if runs[0]["atoms"]["max"] != atoms:
        raise RuntimeError("the cap on atoms did not bind")
    misses = (pd.read_csv(predictions).prediction - table.y)[len(table) // 2 :]
    return 1e6 * min(run["seconds"]["learn"] for run in runs) / len(table), float(np.sqrt(np.mean(misses**2)))


def run(context: Context) -> Iterator[Figure]:
    row, krls = context.scratch / "kernel_row", context.scratch / "dlib_krls"
    fast = ["-O3", "-march=native"]
    vectors = ["-ffast-math", *(["-mprefer-vector-width=512"] if os.uname().machine == "x86_64" else [])]
    subprocess.run(["gcc", *fast, *vectors, NATIVE / "kernel_row.c", "-o", row, "-lm"], check=True)
    libraries = ["-DDLIB_USE_BLAS", "-ldlib", "-lopenblas"]
    subprocess.run(["g++", "-std=c++17", *fast, NATIVE / "dlib_krls.cpp", "-o", krls, *libraries], check=True)

    floor = native(row, 256)[0]
    for rows in (20_000, 200_000):
        ours = halk(context, stream(rows), 256)[0]
        detail = f"{ours:.2f} us against {floor:.2f} us"
        yield Figure(
            f"256 atoms, {rows} rows: time over a bare kernel row",
            ours / floor,
            "x",
            at_most=4,
            detail=detail,
        )

    table = stream(20_000)
    theirs, their_error = native(krls, 64, table.to_csv(sep=" ", header=False, index=False))
    ours, our_error = halk(context, table, 64)
    detail = f"{ours:.2f} us against {theirs:.1f} us"
    yield Figure("64 atoms: speed over dlib's kernel RLS", theirs / ours, "x", at_least=20, detail=detail)
    detail = f"{our_error:.3f} against {their_error:.3f}"
    yield Figure("64 atoms: RMSE over dlib's", our_error / their_error, "x", at_most=1, detail=detail)
