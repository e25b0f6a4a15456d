"""GATConv and GATv2Conv, with the arguments, results and state dicts of PyTorch Geometric's."""

from typing import Any

import torch
from torch import Tensor, nn

from hopvec import _core
from hopvec.torch._attention import Inputs, Settings, attention_over
from hopvec.torch._edges import Edges
from hopvec.torch._forms import Parts
from hopvec.torch._graph import Graph, parts_of
from hopvec.torch._linear import glorot, is_plain, linear
from hopvec.torch._message_passing import MessagePassing, Pair, Size
from hopvec.torch._plain import scatter
from hopvec.torch._runtime import is_autocast, is_plain_matrix, replaced, widened

_FILLS = {"add": "sum", "sum": "sum", "mean": "mean", "min": "amin", "max": "amax", "mul": "prod"}


def _times(a: Tensor, b: Tensor) -> Tensor:
    """Scores are never rounded to a half, whatever autocast says."""
    with torch.autocast("cuda" if a.is_cuda else "cpu", enabled=False):
        return widened(a) @ widened(b)


def _by_head(vectors: Tensor) -> Tensor:
    """From 1 x heads x width, the matrix whose product gives each head's dot product."""
    own = torch.eye(vectors.shape[1], dtype=vectors.dtype, device=vectors.device)
    return (vectors[0, :, :, None] * own[:, None, :]).flatten(0, 1)


class _Attending(MessagePassing):
    def _projection(self, inputs: int, bias: bool = False) -> nn.Module:
        return linear(inputs, self.heads * self.out_channels, bias, by_glorot=True)

    def _score_weights(self) -> nn.Parameter:
        return nn.Parameter(torch.empty(1, self.heads, self.out_channels))

    def _finish(self, bias: bool) -> None:
        """Checks the arguments, and adds what ends the layer."""
        if not 0 <= self.dropout <= 1:
            raise _core.Error(f"dropout must be from 0 to 1, not {self.dropout}")
        if isinstance(self.fill_value, str) and self.fill_value not in _FILLS:
            raise _core.Error(
                f"fill_value is {self.fill_value!r}, but as a name must be in {list(_FILLS)}"
            )
        inputs = self.in_channels if isinstance(self.in_channels, int) else self.in_channels[1]
        width = self.out_channels * (self.heads if self.concat else 1)
        self.res = linear(inputs, width, by_glorot=True) if self.residual else None
        self.register_parameter("bias", nn.Parameter(torch.empty(width)) if bias else None)
        self.reset_parameters()

    def _reset(self, layers: list[Any], score_weights: list[Any]) -> None:
        super().reset_parameters()
        for layer in (*layers, self.lin_edge, self.res):
            if layer is not None:
                layer.reset_parameters()
        for weights in score_weights:
            if weights is not None:
                glorot(weights)
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def extra_repr(self) -> str:
        return f"{self.in_channels}, {self.out_channels}, heads={self.heads}"

    def _pair(self, x: Tensor | Pair) -> tuple[Any, Any, Tensor | None]:
        """Both ends' features, and the residual."""
        first, second = (x, x) if isinstance(x, Tensor) else x
        if first.dim() != 2:
            raise _core.Error(f"{type(self).__name__} needs a matrix with a row for each node")
        return first, second, None if self.res is None or second is None else self.res(second)

    def _attended_edges(self, parts: Parts, x: Pair, size: Size) -> Edges:
        edges = self._edges(parts, x, size, "sum")
        return replaced(edges, loops="exactly_one") if self.add_self_loops else edges

    def _edge_features(self, parts: Parts, edges: Edges, given: Tensor | None) -> Tensor | None:
        """With those of the added loops, if the layer reads any."""
        if given is None and parts.values is not None and parts.values.dim() > 1:
            given = parts.values
        if given is None or self.lin_edge is None:
            return None
        features = widened(given[:, None] if given.dim() == 1 else given)
        if features.shape[0] != edges.indices.shape[-1]:
            raise _core.Error(
                f"there are {edges.indices.shape[-1]} edges, but edge_attr has {len(features)}"
            )
        if not self.add_self_loops:
            return features
        fill, loops = self.fill_value, edges.added_loops()
        if isinstance(fill, str):
            first, second = self._ends(edges.given_ends())
            groups = second.masked_fill((first == second) | (second >= loops), loops)
            filled = scatter(features, groups, loops + 1, _FILLS[fill], int(fill == "mul"))[:loops]
        elif isinstance(fill, Tensor):
            filled = fill.to(features).expand(loops, features.shape[1])
        else:
            filled = features.new_full((loops, features.shape[1]), 1 if fill is None else fill)
        return torch.cat([features, filled])

    def _factors(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Two whose product is lin_edge's result, which has a row for each edge and is not made."""
        if is_plain(self.lin_edge):
            return features, self.lin_edge.weight.T
        made = widened(self.lin_edge(features.to(self.lin_edge.weight.dtype)))
        return made, torch.eye(made.shape[1], dtype=made.dtype, device=made.device)

    def _aggregate_heads(self, edges: Edges, values: Tensor, coefficients: Tensor) -> Tensor:
        """For an `aggr` that is no sum."""
        sources, targets, numbers = edges.listed()
        listed = Edges(torch.stack([sources, targets]), None, edges.rows, edges.cols)
        heads = zip(widened(values).chunk(self.heads, 1), coefficients[numbers].T, strict=True)
        return torch.cat([self._aggregate(listed, *head) for head in heads], 1)

    def _listing(self, edges: Edges, graph: Any, coefficients: Tensor) -> tuple[Tensor, Tensor]:
        """The graph with its loops, in the form that it came in, and its edges' coefficients."""
        sources, targets, numbers = edges.listed()
        coefficients = coefficients[numbers]
        if isinstance(graph, Graph) or graph.layout == torch.strided:
            return torch.stack(self._ends((sources, targets))), coefficients
        by_source = graph.layout == torch.sparse_csc
        major, minor = (sources, targets) if by_source else (targets, sources)
        order = (major * max(edges.rows, edges.cols) + minor).argsort(stable=True)
        major, minor, coefficients = major[order], minor[order], coefficients[order]
        shape = (edges.rows, edges.cols, self.heads)
        if graph.layout == torch.sparse_coo:
            matrix = torch.sparse_coo_tensor(torch.stack([major, minor]), coefficients, shape)
            return matrix.coalesce(), coefficients
        offsets = torch.searchsorted(major, torch.arange(shape[by_source] + 1, device=major.device))
        listing = (offsets, minor, coefficients, shape)
        return torch.sparse_compressed_tensor(*listing, layout=graph.layout), coefficients

    def _attend(
        self, score: str, edges: Edges, inputs: Inputs, residual: Tensor | None, listed: Any
    ) -> Any:
        """`listed` is the graph, if its coefficients are wanted."""
        dropout = float(self.dropout) if self.training else 0.0
        settings = Settings(score, self.heads, float(self.negative_slope), dropout=dropout)
        sums = self._reduce == "sum"
        out, coefficients = attention_over(edges, inputs, settings, listed is not None or not sums)
        if not sums:
            out = self._aggregate_heads(edges, inputs.values, coefficients)
        if not self.concat:
            out = out.unflatten(1, (self.heads, self.out_channels)).mean(1)
        for term in (residual, self.bias):
            if term is not None:
                out = out.add_(term)  # The backward pass does not read it.
        dtype = out.dtype if is_autocast(out) else inputs.values.dtype
        if listed is None:
            return out.to(dtype)
        return out.to(dtype), self._listing(edges, listed, coefficients.to(dtype))


class GATConv(_Attending):
    """The graph attention layer of Velickovic and others."""

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        add_self_loops: bool = True,
        edge_dim: int | None = None,
        fill_value: float | Tensor | str = "mean",
        bias: bool = True,
        residual: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{"aggr": "add", **kwargs}, node_dim=0)
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.concat, self.negative_slope, self.dropout = concat, negative_slope, dropout
        self.add_self_loops, self.edge_dim = add_self_loops, edge_dim
        self.fill_value, self.residual = fill_value, residual
        if isinstance(in_channels, int):
            self.lin, self.lin_src, self.lin_dst = self._projection(in_channels), None, None
        else:
            self.lin, (self.lin_src, self.lin_dst) = None, map(self._projection, in_channels)
        self.att_src, self.att_dst = self._score_weights(), self._score_weights()
        self.lin_edge = None if edge_dim is None else self._projection(edge_dim)
        self.register_parameter("att_edge", None if edge_dim is None else self._score_weights())
        self._finish(bias)

    def reset_parameters(self) -> None:
        self._reset(
            [self.lin, self.lin_src, self.lin_dst], [self.att_src, self.att_dst, self.att_edge]
        )

    def _of_nodes(self, first: Tensor, second: Tensor | None, rows: int) -> Inputs:
        lins: Any = (self.lin_src, self.lin_dst) if self.lin is None else (self.lin,) * 2
        lin_src, lin_dst = lins
        of_keys, of_queries = _by_head(self.att_src), _by_head(self.att_dst)
        shares = second is first and lin_dst is lin_src
        if shares and is_plain(lin_src) and is_plain_matrix(first) and self._reduce == "sum":
            weights = lin_src.weight.T
            packed = torch.cat([weights, weights @ of_keys, weights @ of_queries], 1)
            return Inputs(None, None, first @ packed)
        values = lin_src(first)
        keys = _times(values, of_keys)
        if second is None:
            return Inputs(keys.new_zeros(rows, self.heads), keys, values)
        return Inputs(_times(values if shares else lin_dst(second), of_queries), keys, values)

    def forward(
        self,
        x: Tensor | Pair,
        edge_index: Tensor | Graph,
        edge_attr: Tensor | None = None,
        size: Size = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        first, second, residual = self._pair(x)
        parts = parts_of(edge_index, None)
        edges = self._attended_edges(parts, (first, second), size)
        inputs = self._of_nodes(first, second, edges.rows)
        features = self._edge_features(parts, edges, edge_attr)
        if features is not None:
            features, weights = self._factors(features)
            terms = _times(features, _times(weights, _by_head(self.att_edge)))
            inputs = replaced(inputs, edge_terms=terms)
        listed = edge_index if return_attention_weights else None
        return self._attend("gat", edges, inputs, residual, listed)


class GATv2Conv(_Attending):
    """The graph attention layer of Brody, Alon and Yahav."""

    def __init__(
        self,
        in_channels: int | tuple[int, int],
        out_channels: int,
        heads: int = 1,
        concat: bool = True,
        negative_slope: float = 0.2,
        dropout: float = 0.0,
        add_self_loops: bool = True,
        edge_dim: int | None = None,
        fill_value: float | Tensor | str = "mean",
        bias: bool = True,
        share_weights: bool = False,
        residual: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs, node_dim=0)
        self.in_channels, self.out_channels, self.heads = in_channels, out_channels, heads
        self.concat, self.negative_slope, self.dropout = concat, negative_slope, dropout
        self.add_self_loops, self.edge_dim = add_self_loops, edge_dim
        self.fill_value, self.residual, self.share_weights = fill_value, residual, share_weights
        sources, targets = (in_channels,) * 2 if isinstance(in_channels, int) else in_channels
        self.lin_l = self._projection(sources, bias)
        self.lin_r = self.lin_l if share_weights else self._projection(targets, bias)
        self.att = self._score_weights()
        self.lin_edge = None if edge_dim is None else self._projection(edge_dim)
        self._finish(bias)

    def reset_parameters(self) -> None:
        self._reset([self.lin_l, self.lin_r], [self.att])

    def forward(
        self,
        x: Tensor | Pair,
        edge_index: Tensor | Graph,
        edge_attr: Tensor | None = None,
        return_attention_weights: bool | None = None,
    ) -> Any:
        first, second, residual = self._pair(x)
        if second is None:
            raise _core.Error("GATv2Conv needs the features of both ends")
        if edge_attr is not None and self.lin_edge is None:
            raise _core.Error("GATv2Conv needs edge_dim to read edge_attr")
        left = self.lin_l(first)
        h = left, left if self.share_weights and second is first else self.lin_r(second)
        parts = parts_of(edge_index, None)
        edges = self._attended_edges(parts, h, None)
        values, queries = h
        inputs = Inputs(queries, None, values, self.att.flatten())
        features = self._edge_features(parts, edges, edge_attr)
        if features is not None:
            features, weights = self._factors(features)
            inputs = replaced(inputs, edge_features=features, feature_weights=weights.contiguous())
        listed = edge_index if return_attention_weights else None
        return self._attend("gatv2", edges, inputs, residual, listed)
