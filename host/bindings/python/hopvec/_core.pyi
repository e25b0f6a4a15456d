from collections.abc import Callable, Sequence
from os import PathLike
from typing import Protocol, TypeAlias

# Anything that crosses by DLPack. In a sequence, None leaves an optional one out.
_Array: TypeAlias = object
_Arrays: TypeAlias = Sequence[object]
_Path: TypeAlias = str | PathLike[str]
_Shape: TypeAlias = tuple[int, int, str]  # Rows, columns, and the rule for self-loops.
# The score, the heads, the negative slope, the scale and the dropout.
_Attention: TypeAlias = tuple[str, int, float, float, float]

version: str

class Error(ValueError): ...
class OutOfMemory(Error, MemoryError): ...  # noqa: N818

class _Pool(Protocol):
    def allocate(self, size: int) -> int: ...
    def release(self, address: int) -> None: ...

class Context:
    def __init__(
        self,
        device: str,
        threads: int,
        deterministic: bool,
        precision: str,
        tune: bool,
        stream: int | None = None,
        memory_limit: int = 0,
        pool: _Pool | None = None,
    ) -> None: ...
    def release_work_space(self) -> None: ...
    def take_handles(self, other: Context, /) -> None: ...
    @property
    def tuned_gathers(self) -> int: ...

class Input:
    @property
    def notes(self) -> list[str]: ...
    def names(self) -> list[bytes]: ...

class FeatureSource: ...

def dense_features(values: _Array, names: list[bytes]) -> FeatureSource: ...
def sparse_features(
    offsets: _Array, indices: _Array, values: _Array, cols: int
) -> FeatureSource: ...
def feature_file(path: _Path, node_column: str, scaled: bool) -> FeatureSource: ...
def from_arrays(
    nodes: int,
    sources: _Array,
    targets: _Array,
    weights: _Array,
    directed: bool,
    features: FeatureSource | None,
) -> Input: ...
def reading_flags() -> dict[str, str]: ...
def from_file(path: _Path, flags: dict[str, str], features: FeatureSource | None) -> Input: ...
def embed(
    context: Context,
    data: Input,
    method: str,
    settings: dict[str, str],
    seed: int,
    progress: Callable[[int, int], object],
    warn: Callable[[str], None],
    /,
) -> object: ...

class Topology:
    def __init__(
        self, context: Context, arrays: _Arrays, shape: _Shape, reused: bool, trusted: bool, /
    ) -> None: ...

class AggregationPlan:
    def __init__(
        self,
        context: Context,
        topology: Topology,
        values: _Arrays,
        reduce: str,
        loop_weight: float,
        /,
    ) -> None: ...

class WalkPlan:
    def __init__(
        self, context: Context, rows: Topology, weights: _Arrays, p: float, q: float, /
    ) -> None: ...

class NeighborSample:
    @property
    def node_counts(self) -> list[int]: ...
    @property
    def edge_counts(self) -> list[int]: ...
    @property
    def topology(self) -> Topology: ...
    def read(self, context: Context, arrays: _Arrays, /) -> None: ...

class NeighborSampler:
    def __init__(self, context: Context, topology: Topology, weights: _Arrays, /) -> None: ...
    def sample(
        self,
        context: Context,
        seeds: _Arrays,
        fanout: Sequence[int],
        replace: bool,
        disjoint: bool,
        seed: int,
        /,
    ) -> NeighborSample: ...

def reordered(context: Context, topology: Topology, ids: _Arrays, /) -> Topology: ...
def aggregate(context: Context, plan: AggregationPlan, arrays: _Arrays, /) -> None: ...
def aggregate_backward(context: Context, plan: AggregationPlan, arrays: _Arrays, /) -> None: ...
def edge_dot(context: Context, plan: AggregationPlan, arrays: _Arrays, /) -> None: ...
def attention(
    context: Context, plan: AggregationPlan, arrays: _Arrays, settings: _Attention, /
) -> None: ...
def attention_backward(
    context: Context, plan: AggregationPlan, arrays: _Arrays, settings: _Attention, /
) -> None: ...
def keeps_aggregate(is_max: bool, width: int, out_width: int) -> bool: ...
def layer_forward(
    context: Context, plan: AggregationPlan, arrays: _Arrays, *options: str | bool
) -> None: ...
def layer_backward(
    context: Context, plan: AggregationPlan, arrays: _Arrays, *options: str | bool
) -> None: ...
def random_walks(context: Context, plan: WalkPlan, arrays: _Arrays, seed: int, /) -> None: ...
def pair_loss(
    context: Context, pairs: _Arrays, tables: _Arrays, results: _Arrays, decoder: str, loss: str, /
) -> None: ...
