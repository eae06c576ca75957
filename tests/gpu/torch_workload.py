"""Records a small PyTorch program: torch_workload.py OUTPUT.json.gz

It has several streams, a CUDA graph, Python stacks, shapes and memory events. Writes to stdout, as
JSON, the GPU work that the profiler holds in memory.
"""

import json
import sys

import torch
from torch.profiler import ProfilerActivity, profile, record_function

STEPS = 5
ANNOTATION = "step"


class Workload:
    def __init__(self) -> None:
        self.host = torch.ones(1024, 1024).pin_memory()
        self.model = torch.nn.Sequential(torch.nn.Linear(1024, 1024), torch.nn.GELU()).cuda()
        self.streams = [torch.cuda.Stream() for _ in range(3)]
        self.graph = torch.cuda.CUDAGraph()
        self.state = torch.ones(4096, device="cuda")
        with torch.cuda.graph(self.graph):
            for _ in range(10):
                self.state.sin_()

    def step(self) -> None:
        with record_function(ANNOTATION):
            for stream in self.streams:
                with torch.cuda.stream(stream):
                    matrix = self.host.cuda(non_blocking=True)
                    (matrix @ matrix).relu_()
            self.model(self.host.cuda()).sum().backward()
            self.graph.replay()
            torch.cuda.synchronize()


def work_in(recording: profile) -> list[dict[str, object]]:
    return [
        {
            "kind": event.name()[:6].lower() if event.name().startswith("Mem") else "kernel",
            "start_ns": event.start_ns(),
            "dur_ns": event.duration_ns(),
        }
        for event in recording.profiler.kineto_results.events()
        if event.device_type() == torch.autograd.DeviceType.CUDA
        and event.name() not in (ANNOTATION, "[memory]")
    ]


def main() -> None:
    workload = Workload()
    workload.step()
    with profile(
        activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA],
        with_stack=True,
        record_shapes=True,
        profile_memory=True,
    ) as recording:
        for _ in range(STEPS):
            workload.step()
    recording.export_chrome_trace(sys.argv[1])
    json.dump(work_in(recording), sys.stdout)


if __name__ == "__main__":
    main()
