"""Fit time and perplexity against another checkout, alternating between the two.

git worktree add ../baseline b8d08ce
python benchmarks/baseline.py ../baseline/src nips wikipedia r8
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
MODELS = {"SawETM (256, 64, 16)": "SawETM((256, 64, 16), **seed)", "DILN": "DILN(**seed)"}
# It uses only names that every version has.
SCRIPT = """
import json, time, warnings, yardstick
from sawtopic import DILN, SawETM
warnings.simplefilter("ignore")
task, seed = yardstick.load("{task}"), dict(random_state={seed})
SawETM((8, 4), n_passes=4).fit(task.fit[:2600]), DILN(8).fit(task.fit[:200])
model, start = {model}, time.perf_counter()
model.fit(task.fit)
seconds = time.perf_counter() - start
perplexity = yardstick.perplexity(task.unseen, model.transform(task.seen), model.components_)
print(json.dumps([seconds, perplexity]))
"""


def measure_fit(source: str, shared: Path, **fields) -> list[float]:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([source, str(shared / "bench")])}
    command = [sys.executable, "-c", SCRIPT.format(**fields)]
    return json.loads(subprocess.check_output(command, env=environment))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("baseline", help="the other checkout's PYTHONPATH")
    parser.add_argument("tasks", nargs="+")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    options = parser.parse_args()
    print("| Task | Model | Baseline, s | Now, s | Speedup | Baseline perplexity | Now |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for task in options.tasks:
        for name, model in MODELS.items():
            runs = [
                [
                    measure_fit(source, options.shared, task=task, model=model, seed=seed)
                    for source in (options.baseline, str(ROOT / "src"))
                ]
                for seed in range(options.seeds)
            ]
            (old, old_perplexity), (new, new_perplexity) = np.mean(runs, axis=0)
            print(
                f"| `{task}` | {name} | {old:.1f} | {new:.1f} | {old / new:.2f} "
                f"| {old_perplexity:.0f} | {new_perplexity:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
