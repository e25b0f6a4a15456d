"""A small job for each way to share the work, and the files that it leaves."""

import json
import os
import struct
from pathlib import Path

from hosts import HERE, run

HOPVEC = Path(os.environ.get("HOPVEC_PROGRAM", HERE.parents[1] / "build/bin/hopvec")).resolve()
EARLIER_OUTPUT = b"the output of an earlier job\n"

DEEPWALK = "embed --method deepwalk --dimensions 32 --walk-length 20 --window-size 4 --epochs 6"
LABELLED = "train --features features.npy --labels labels.tsv"
WAYS = {
    "replicas": DEEPWALK,
    "ring": f"{DEEPWALK} --memory-limit 160K",
    "rows": f"{LABELLED} --method gcn --epochs 300",
    "seeds": f"{LABELLED} --method sage --fanout 5,5 --batch-size 64 --epochs 50",
}


def generate(folder):
    files = "--output edges.tsv --labels labels.tsv --features features.npy"
    run(HOPVEC, "generate", "--nodes", 600, *files.split(), cwd=folder)


class Training:
    """It writes to the first host's own disk, which the other host cannot see."""

    def __init__(self, way, host, checkpoint_on_disk=True):
        self.folder = host.folder
        self.output = host.disk / "vectors.npz"
        self.checkpoint = (host.disk if checkpoint_on_disk else host.folder) / "checkpoint"
        self.command = [HOPVEC, *WAYS[way].split(), "--input", "edges.tsv", "--device", "cpu"]
        self.command += ["--json", "--output", "disk/vectors.npz", "--checkpoint"]
        self.command += ["disk/checkpoint" if checkpoint_on_disk else "checkpoint"]
        # So slow that a fault comes long before the end, and often in the middle of a save.
        self.always_saving = [*self.command, "--checkpoint-every", "0"]
        self.resuming = [*self.command, "--resume"]
        self.output.write_bytes(EARLIER_OUTPUT)

    def saved_share(self):
        """How much of the training the checkpoint holds, from 0 to 1."""
        saved = self.checkpoint.read_bytes()
        (length,) = struct.unpack_from("<Q", saved)
        header = json.loads(saved[8 : 8 + length])
        place = 8 + length + header["steps_done"]["data_offsets"][0]
        (done,) = struct.unpack_from("<q", saved, place)
        facts = header["__metadata__"]
        return done / (int(facts["run.steps_per_epoch"]) * int(facts["run.epochs"]))

    def has_saved(self):
        """More than a step, however many ranks resume it: they round down to their own."""
        return self.checkpoint.exists() and self.saved_share() > 0.005

    def assert_output_untouched(self):
        assert self.output.read_bytes() == EARLIER_OUTPUT
        assert not list(self.output.parent.glob(".hopvec-*"))

    def assert_stopped_and_saved(self, launch):
        assert "stopped after step" in launch.stderr
        assert 0 < self.saved_share() < 1
        self.assert_output_untouched()

    def assert_good_output(self):
        files = ["--embeddings", self.output, "--labels", self.folder / "labels.tsv"]
        score = run(HOPVEC, "evaluate", *files, "--repeats", 1, "--device", "cpu", "--json")
        assert json.loads(score)["micro_f1"] > 0.95

    def assert_resumed(self, launch, ranks):
        """Resuming also verifies the checkpoint's checksum."""
        result = launch.result()
        assert result["resumed_steps"] > 0
        assert len(result["ranks"]) == ranks
        assert self.saved_share() == 1
        self.assert_good_output()
