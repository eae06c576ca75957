"""Records a small JAX program: jax_workload.py OUTPUT.json.gz

Writes to stdout, as JSON, the GPU work that the profiler's own XPlane file holds.
"""

import json
import pathlib
import shutil
import sys
import tempfile

import jax
import jax.numpy as jnp
import numpy as np

STEPS = 5


def run_steps(host: np.ndarray, steps: int) -> None:
    for step in range(steps):
        with jax.profiler.StepTraceAnnotation("step", step_num=step):
            matrix = jax.device_put(host)
            np.asarray(jnp.tanh(matrix @ matrix))


def work_in(xplane: pathlib.Path) -> list[dict[str, object]]:
    return [
        {
            "kind": event.name[:6].lower() if event.name.startswith("Mem") else "kernel",
            "start_ns": round(event.start_ns),
            "dur_ns": round(event.duration_ns),
        }
        for plane in jax.profiler.ProfileData.from_file(str(xplane)).planes
        if plane.name.startswith("/device:GPU")
        for line in plane.lines
        if line.name.startswith("Stream #")
        for event in line.events
    ]


def main() -> None:
    host = np.ones((1024, 1024), np.float32)
    run_steps(host, 1)
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder):
            run_steps(host, STEPS)
        shutil.copy(next(pathlib.Path(folder).rglob("*.trace.json.gz")), sys.argv[1])
        json.dump(work_in(next(pathlib.Path(folder).rglob("*.xplane.pb"))), sys.stdout)


if __name__ == "__main__":
    main()
