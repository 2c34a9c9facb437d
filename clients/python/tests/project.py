"""What the tests share. They run in a folder that has the package installed, with gate on the PATH."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from agentgate_recorder import Recorder


class Project:
    """A folder with rules, a ledger and a recorder of one test's own."""

    def __init__(self, **options):
        self.folder = Path(tempfile.mkdtemp())
        self.runs = self.folder / ".gate" / "runs"
        shutil.copy("gate.yaml", self.folder)
        self.recorder = Recorder(ledger=self.runs, store="all", **options)

    def lines(self):
        self.recorder.close()
        return [json.loads(line) for path in self.runs.glob("*-000001.jsonl") for line in path.read_text().splitlines()]

    def calls(self):
        """Each call's line, with the outcome, approval and output that its result adds."""
        lines = self.lines()
        results = {line["external_id"]: line for line in lines if line.get("kind") == "result"}
        calls = []
        for call in (line for line in lines if "tool" in line):
            result = results.get(call["external_id"], {})
            output = result.get("output", result.get("params", {}).get("text"))
            added = {"outcome": result.get("outcome"), "approved_by": result.get("approved_by"), "output": output}
            calls.append({"params": None} | added | call)
        return calls

    def outline(self):
        return [(call["params"]["amount"], call["outcome"], call["approved_by"]) for call in self.calls()]

    def gate(self, *args):
        return subprocess.run(["gate", *args], cwd=self.folder, capture_output=True, text=True)

    def check(self):
        self.recorder.close()
        return self.gate("check", "--require-chain")

    def run(self, code):
        """Runs a program in another process, where ``step`` is a tool that writes to this ledger."""
        program = self.folder / "program.py"
        program.write_text(
            "import multiprocessing, os, signal, sys, threading, time\n"
            "from agentgate_recorder import Recorder\n"
            f"recorder = Recorder(ledger={str(self.runs)!r})\n"
            "@recorder.wrap\n"
            "def step(n=0): return n\n" + code
        )
        return subprocess.run([sys.executable, "-W", "error", program], capture_output=True, text=True)
