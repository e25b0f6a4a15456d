"""DeepWalk from file to file: vectorised walks, then gensim reading them without the GIL."""

import time
from pathlib import Path

import numpy as np
from gensim.models import Word2Vec
from graph_files import read_edges
from protocol import NEGATIVES, WALK_LENGTH, WALKS_PER_NODE, WINDOW, Outcome, Task, serve


def write_walks(data_set: str, corpus: Path) -> dict[str, int]:
    """Returns how often each node occurs, which saves gensim a pass over the corpus."""
    sources, targets = read_edges(data_set)
    degrees = np.bincount(sources)
    offsets = degrees.cumsum() - degrees
    random = np.random.default_rng(0)
    steps = [
        np.concatenate([random.permutation(degrees.nonzero()[0]) for _ in range(WALKS_PER_NODE)])
    ]
    for _ in range(WALK_LENGTH - 1):
        steps.append(targets[offsets[steps[-1]] + random.integers(degrees[steps[-1]])])
    walks = np.column_stack(steps)
    names = np.array([str(node) for node in range(len(degrees))], dtype=object)
    corpus.write_text("".join(" ".join(walk) + "\n" for walk in names[walks].tolist()))
    return {names[node]: int(count) for node, count in enumerate(np.bincount(walks.flat)) if count}


def run(task: Task) -> Outcome:
    start = time.perf_counter()
    corpus = Path(task.work, "walks.txt")
    counts = write_walks(task.input, corpus)
    model = Word2Vec(
        vector_size=int(task.variant),
        window=WINDOW,
        negative=NEGATIVES,
        sg=1,
        min_count=0,
        workers=task.threads,
    )
    model.build_vocab_from_freq(counts)
    # In this mode each thread lowers its learning rate by its own count of walks, so it is told
    # its share of them. Otherwise the rate never gets near zero, which costs F1.
    share = WALKS_PER_NODE * len(counts) // task.threads
    model.train(
        corpus_file=str(corpus), total_examples=share, total_words=sum(counts.values()), epochs=1
    )
    model.wv.save_word2vec_format(str(Path(task.work, "peer.txt")))
    return Outcome(time.perf_counter() - start, "corpus_file")


if __name__ == "__main__":
    serve(run)
