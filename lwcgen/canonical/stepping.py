"""Cuts ordered operations into steps, by rules that see only their neighbours.

So every round is cut alike. A step is a layer, or an expression whose terms have no other use.
"""

from collections.abc import Hashable, Sequence

from lwcgen.canonical.graph import SUBSTITUTIONS, Const, Graph, KeyByte, Node
from lwcgen.ir.operations import Kind

Step = list[Node]


def in_steps(graph: Graph) -> list[Step]:
    steps: list[Step] = []
    for node in graph.nodes:
        if steps and _goes_on(graph, steps[-1], node):
            steps[-1].append(node)
        else:
            steps.append([node])
    return steps


def outline(step: Sequence[Node]) -> Hashable:
    """What it does, whichever bytes it does it to."""
    return tuple(
        (
            node.kind,
            node.attribute,
            tuple(
                tuple((isinstance(b, Const), isinstance(b, KeyByte)) for b in w) for w in node.args
            ),
        )
        for node in step
    )


def _goes_on(graph: Graph, step: Step, node: Node) -> bool:
    last = step[-1]
    is_level = graph.level[last] == graph.level[node]
    if last.kind in SUBSTITUTIONS or node.kind in SUBSTITUTIONS:
        return is_level and last.kind is node.kind and node in graph.on_state
    if (
        node.kind is Kind.STORE_KEY
        and _sole_user(graph, last) is node
        and len(node.reads) == len(last.makes)
    ):
        return True  # A map into a round key may become part of its packing.
    if last.kind is Kind.STORE_KEY or _is_layer(last) or _is_layer(node):
        return False
    if is_level and all(map(_only_mixes, (*step, node))):
        return True
    is_one_key = all(map(_adds_key, (*step, node))) and last.keys[0].key == node.keys[0].key
    if is_level and is_one_key and set(step).isdisjoint(graph.sources(node)):
        return True
    user = _sole_user(graph, last)
    if user is None or user.kind in SUBSTITUTIONS or _is_layer(user):
        return False
    if len(last.makes) < max(map(len, user.args)):
        return False
    if user.kind is Kind.ROTATE:
        user = _sole_user(graph, user) or user
    return not (user.is_nonlinear and any(each.is_nonlinear for each in step))


def _sole_user(graph: Graph, node: Node) -> Node | None:
    users = graph.followers(node)
    is_sole = len(users) == 1 and not any(byte in graph.outputs for byte in node.makes)
    return users[0] if is_sole else None


def _is_layer(node: Node) -> bool:
    return node.kind is Kind.LINEAR and len(node.makes) > 1


def _only_mixes(node: Node) -> bool:
    return node.kind in (Kind.XOR, Kind.ROTATE) and not (node.keys or node.has_constant)


def _adds_key(node: Node) -> bool:
    return node.kind is Kind.XOR and bool(node.keys)
