"""Records PyTorch and JAX on this machine's GPU, imports each trace, and compares what gputide
holds with the profiler's own events, which do not pass through the JSON file.

    python3 tests/gpu/check.py [--gputide build/release/bin/gputide] [--keep FOLDER]
"""

import argparse
import collections
import json
import pathlib
import subprocess
import sys
import tempfile
from typing import Any

HERE = pathlib.Path(__file__).parent
Rows = list[dict[str, Any]]


def run_json(*command: object) -> Rows:
    words = [str(word) for word in command]
    rows: Rows = json.loads(subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout)
    return rows


def busy_ns(work: Rows) -> int:
    total = reached = 0
    for start, length in sorted((each["start_ns"], each["dur_ns"]) for each in work):
        end = start + length
        total += max(0, end - max(start, reached))
        reached = max(reached, end)
    return total


def check(framework: str, gputide: pathlib.Path, traces: pathlib.Path) -> bool:
    trace = traces / f"{framework}.json.gz"
    work = run_json(sys.executable, HERE / f"{framework}_workload.py", trace)
    (traces / f"{framework}.work.json").write_text(json.dumps(work))
    kinds = collections.Counter(each["kind"] for each in work)
    if kinds["kernel"] == 0:
        sys.exit(f"{framework} recorded no kernel: is there a GPU?")

    with tempfile.TemporaryDirectory() as data:

        def ask(*words: object) -> Rows:
            return run_json(gputide, "--data", data, *words, "--format", "json")

        def count(condition: str) -> int:
            return int(ask("sql", f"SELECT count(*) n FROM slices WHERE {condition}")[0]["n"])

        lost = ask("import", trace, "--name", framework)[0]["lost"]
        launched = "correlation IN (SELECT correlation FROM slices WHERE kind = 'api')"
        pairs = {kind: (count(f"kind = '{kind}'"), kinds[kind]) for kind in kinds}
        pairs["launched kernels"] = (count(f"kind = 'kernel' AND {launched}"), kinds["kernel"])
        pairs["busy_ns"] = (ask("summary", framework)[0]["busy_ns"], busy_ns(work))
        pairs["lost"] = (lost, 0)

    for what, (got, expected) in pairs.items():
        print(f"{framework} {what}: {got}", "ok" if got == expected else f"WRONG, not {expected}")
    return all(got == expected for got, expected in pairs.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = HERE / "../../build/release/bin/gputide"
    parser.add_argument("--gputide", type=pathlib.Path, default=built)
    parser.add_argument("--keep", type=pathlib.Path, help="a folder to leave the traces in")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        traces = arguments.keep or pathlib.Path(scratch)
        passed = [check(framework, arguments.gputide, traces) for framework in ("torch", "jax")]
    sys.exit(0 if all(passed) else 1)


if __name__ == "__main__":
    main()
