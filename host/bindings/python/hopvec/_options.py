"""The keywords that stand for the command's flags. None leaves a flag out."""

from collections.abc import Sequence
from os import PathLike
from typing import TypedDict


class Running(TypedDict, total=False):
    device: str | None
    workers: int | None
    seed: int | None
    deterministic: bool | None
    memory_limit: int | str | None


class Computing(Running, total=False):
    strict_fp32: bool | None
    tune: bool | None
    precision: str | None


class Reading(TypedDict, total=False):
    directed: bool | None
    weighted: bool | None
    bipartite: bool | None
    source_column: str | int | None
    target_column: str | int | None
    weight_column: str | int | None
    relation_column: str | int | None
    format: str | None
    delimiter: str | None
    header: bool | None
    comments: bool | None
    quotes: bool | None
    count_from: int | None


class Walking(TypedDict, total=False):
    walk_length: int | None
    num_walks: int | None
    p: float | None
    q: float | None


class Learning(TypedDict, total=False):
    dimensions: int | None
    layers: int | None
    epochs: int | None
    batch_size: int | None
    learning_rate: float | None
    dropout: float | None
    weight_decay: float | str | None
    aggregator: str | None
    heads: int | str | None
    fanout: Sequence[int] | str | None
    scale_features: bool | None


class Embedding(Learning, Walking, total=False):
    window_size: int | None
    negatives: int | None
    steps: int | None
    contexts: int | None
    hops: int | None
    order: int | str | None
    decay: float | None
    heat_scale: float | None
    first_order: float | None
    surfing: float | None
    normalize: bool | None
    objective: str | None
    temperature: float | str | None
    regularization: float | None
    held_out: float | None


class Checkpoints(TypedDict, total=False):
    checkpoint: str | PathLike[str] | None
    checkpoint_every: float | None
    resume: bool | None


class FeatureTable(TypedDict, total=False):
    node_column: str | int | None
    features_header: bool | None
    features_comments: bool | None
    features_delimiter: str | None
    features_quotes: bool | None


class LabelTable(TypedDict, total=False):
    node_column: str | int | None
    label_column: str | int | None
    unlabelled: str | float | bool | None
    labels_header: bool | None
    labels_comments: bool | None
    labels_delimiter: str | None
    labels_quotes: bool | None


class SplitTable(TypedDict, total=False):
    split_column: str | int | None
    split_header: bool | None
    split_comments: bool | None
    split_delimiter: str | None
    split_quotes: bool | None


class Pooling(TypedDict, total=False):
    readout: str | None
    subgraphs_header: bool | None
    subgraphs_comments: bool | None
    subgraphs_delimiter: str | None
    subgraphs_quotes: bool | None


class ApplyOptions(Computing, Reading, FeatureTable, Pooling, total=False):
    pass


class EmbedOptions(ApplyOptions, Embedding, Checkpoints, total=False):
    init_header: bool | None
    init_comments: bool | None
    init_delimiter: str | None
    init_quotes: bool | None


class TrainOptions(ApplyOptions, Learning, Checkpoints, LabelTable, SplitTable, total=False):
    task: str | None
    folds: int | None
    rare_classes: bool | None
    contraction: float | None
    tolerance: float | None


class EvaluateOptions(
    Computing, Reading, Embedding, FeatureTable, LabelTable, SplitTable, total=False
):
    task: str | None
    method: str | None
    score: str | None
    train_fraction: float | None
    test_fraction: float | None
    repeats: int | None
    test_negatives: int | None
    k: int | None
    time_column: str | int | None
    save_split: str | PathLike[str] | None
    embeddings_header: bool | None
    embeddings_comments: bool | None
    embeddings_delimiter: str | None
    embeddings_quotes: bool | None


class LinkOptions(Running, Reading, FeatureTable, total=False):
    score: str | None


class PlotOptions(Running, LabelTable, total=False):
    layout: str | None
    title: str | None
    count_from: int | None


class WalkOptions(Running, Reading, Walking, total=False):
    pass
