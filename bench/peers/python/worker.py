"""The worker that runs Python's LangGraph and Deep Agents: WORKLOAD SIZE DIR SECONDS."""

import gc
import json
import sys
import time
from importlib import import_module
from pathlib import Path

from trial import Trial

# Modules are imported on demand, since the agents' take seconds.
WORKLOADS = {
    "loop": ("graphs", "loop"),
    "loop-sqlite": ("graphs", "loop_sqlite"),
    "chain": ("graphs", "chain"),
    "compile": ("graphs", "compile_chain"),
    "fanout": ("graphs", "fan_out"),
    "agent": ("agents", "agent"),
    "agent-sqlite": ("agents", "agent_sqlite"),
    "load": ("agents", "load"),
    "deep": ("harness", "deep"),
    "deep-sqlite": ("harness", "deep_sqlite"),
}


def main(name: str, size: str, directory: str, seconds: str) -> None:
    """Run a workload until the seconds are up, and print each run's figures."""
    module, function = WORKLOADS[name]
    workload = getattr(import_module(module), function)
    gc.freeze()  # so that no run pays for scanning what the imports made
    deadline = time.monotonic() + float(seconds)
    while True:
        trial = Trial(int(size), Path(directory))
        workload(trial)
        print(json.dumps(trial.sample))
        if time.monotonic() >= deadline:
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
