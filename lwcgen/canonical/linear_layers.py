"""Replaces a network of linear operations by its matrix, if a search does better than the model."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import permutations

from lwcgen.canonical.graph import Byte, Bytes, Const, Graph, Node
from lwcgen.ir.linear import Linear
from lwcgen.ir.operations import Kind, compute
from lwcgen.kernels.kernel import LinearCost

_MOST_BYTES = 16
_SURELY_BETTER = 0.85
_COLUMN_BYTES = 4


def is_linear(node: Node) -> bool:
    if node.kind is Kind.AND:
        return node.has_constant and not node.keys
    kinds = (Kind.XOR, Kind.ROTATE, Kind.SHIFT, Kind.LINEAR)
    return node.kind in kinds and not (node.keys or node.has_constant)


def matrix_of(nodes: Sequence[Node], inputs: Bytes, outputs: Bytes) -> Linear:
    """Equal networks are worked out once."""
    numbers = {byte: n for n, byte in enumerate([*inputs, *(b for n in nodes for b in n.makes)])}

    def local(word: Bytes) -> Bytes:
        return tuple(numbers.get(byte, byte) for byte in word)

    network = tuple((n.kind, tuple(map(local, n.args)), len(n.makes), n.attribute) for n in nodes)
    return _matrix(network, len(inputs), local(outputs))


def with_matrices(graph: Graph, linear_cost: LinearCost) -> Graph:
    new: dict[Node, Node | None] = {}
    kept = set(graph.outputs)
    for network in _networks(graph):
        own = set(network)
        made = [byte for node in network for byte in node.makes]
        inputs = tuple(sorted({byte for node in network for byte in node.reads} - set(made)))
        outputs = tuple(b for b in made if b in kept or not own.issuperset(graph.users[b]))
        if len(network) < 2 or not 0 < len(outputs) <= len(inputs) <= _MOST_BYTES:
            continue
        # Where a column's results belong is lost, and a matrix over a field is known by that.
        orders = (
            permutations(outputs) if len(inputs) == len(outputs) == _COLUMN_BYTES else [outputs]
        )
        most = _SURELY_BETTER * _cost_as_written(graph, network, linear_cost)
        has_own_maps = any(node.kind is Kind.LINEAR for node in network)
        for order in orders if has_own_maps else [outputs]:
            if linear_cost(matrix := matrix_of(network, inputs, order), True) < most:
                new |= dict.fromkeys(network)
                new[network[-1]] = Node(Kind.LINEAR, (inputs,), (order,), matrix, network[-1].name)
                break
    return graph.with_nodes(filter(None, (new.get(node, node) for node in graph.nodes)))


def _networks(graph: Graph) -> list[list[Node]]:
    """Linear nodes that share an operand, or hand on a value that nothing else needs."""
    stage: dict[Node, int] = {}
    root = {node: node for node in graph.nodes if is_linear(node)}

    def find(node: Node) -> Node:
        while root[node] is not node:
            root[node] = root[root[node]]
            node = root[node]
        return node

    def is_inner(byte: Byte) -> bool:
        users = graph.users[byte]
        is_shared = byte in graph.outputs or not all(user in root for user in users)
        return graph.maker[byte] in root and not is_shared

    first_reader: dict[tuple[int, int], Node] = {}
    for node in graph.nodes:
        earlier = [byte for byte in node.reads if byte in graph.maker]
        stage[node] = max((stage[graph.maker[b]] + (not is_inner(b)) for b in earlier), default=0)
        if node in root:
            near = [
                graph.maker[byte] for byte in earlier if stage[graph.maker[byte]] == stage[node]
            ]
            near += [first_reader.setdefault((byte, stage[node]), node) for byte in node.reads]
            for other in near:
                root[find(other)] = find(node)
    networks = defaultdict[Node, list[Node]](list)
    for node in root:
        networks[find(node)].append(node)
    return list(networks.values())


def _cost_as_written(graph: Graph, network: Sequence[Node], linear_cost: LinearCost) -> float:
    total = 0.0
    for node in network:
        if node.kind in (Kind.XOR, Kind.AND):
            total += 1
        elif node.kind is Kind.LINEAR:
            total += linear_cost(node.attribute, True)
        else:
            total += len(node.makes) * min(node.attribute % 8, -node.attribute % 8, 3) + 1
        is_copied = all(graph.users[byte][-1] is not node for byte in node.reads)
        total += is_copied * (len(node.makes) + 1) // 2
    return total


@lru_cache(maxsize=1024)
def _matrix(
    network: tuple[tuple[Kind, tuple[Bytes, ...], int, object], ...], inputs: int, outputs: Bytes
) -> Linear:
    def run(x: int) -> int:
        values = list(x.to_bytes(inputs, "little"))

        def value_of(word: Bytes) -> int:
            own = (
                b.value if isinstance(b, Const) else values[b]
                for b in word
                if isinstance(b, int | Const)
            )
            return int.from_bytes(bytes(own), "little")

        for kind, args, size, attribute in network:
            (result,) = compute(
                kind, [*map(value_of, args)], attribute, 8 * len(args[0]), [8 * size]
            )
            values += result.to_bytes(size, "little")
        return value_of(outputs)

    return Linear(tuple(run(1 << bit) for bit in range(8 * inputs)), 8 * len(outputs))
