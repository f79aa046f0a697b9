"""Makes the words of the round keys those that the rounds use, whatever the schedule stored."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import count, groupby

from lwcgen.canonical.graph import THE_KEY, ZERO, Bytes, Graph, KeyByte, Node
from lwcgen.canonical.stepping import Step
from lwcgen.ir.operations import KeyWord, Kind

KeyWords = dict[Bytes, KeyWord]
"""The new words, by the bytes of the model's that they hold. Some may be zeros instead."""


def key_words(directions: Iterable[Sequence[Step]]) -> KeyWords:
    """Words that one step reads stay one round key, if they were. No byte is stored twice."""
    step_of: dict[Bytes, int] = {}
    loose: list[KeyByte] = []
    for number, step in enumerate(step for steps in directions for step in steps):
        for node in step:
            loose += node.keys
            for word in node.args if node.keys else ():
                if all(isinstance(byte, KeyByte) or byte == ZERO for byte in word):
                    step_of.setdefault(word, number)
    taken, words = set[KeyByte](), list[Bytes]()
    for word in [*sorted(step_of, key=len), *((byte,) for byte in loose)]:
        if (own := _key_bytes(word)) and taken.isdisjoint(own):
            taken.update(own)
            words.append(word)
    words.sort(key=lambda word: max(_key_bytes(word)))
    keys = groupby(words, lambda word: (max(_key_bytes(word)).key, step_of.get(word)))
    return {
        word: KeyWord(key, n) for key, (_, own) in enumerate(keys) for n, word in enumerate(own)
    }


def storing(schedule: Graph, words: KeyWords) -> Graph:
    """Each new round key is stored as soon as the model would have stored all of it."""
    stores = {node.attribute: node for node in schedule.nodes if node.kind is Kind.STORE_KEY}
    new: dict[Node, list[Node]] = {store: [] for store in stores.values()}
    numbers = count(max(byte for node in schedule.nodes for byte in node.makes) + 1)
    for _, own in groupby(words, lambda word: words[word].key):
        held = list(own)
        last = stores[max(_key_bytes(held[-1])).key]
        args = tuple(
            tuple(stores[b.key].args[b.word][b.byte] if isinstance(b, KeyByte) else b for b in word)
            for word in held
        )
        new[last].append(Node(Kind.STORE_KEY, args, ((next(numbers),),), None, last.name))
    nodes = [each for node in schedule.nodes for each in new.get(node, [node])]
    outputs = tuple(node.makes[0] for node in nodes if node.kind is Kind.STORE_KEY)
    return Graph(schedule.inputs, nodes, outputs, schedule.spare).pruned()


def _key_bytes(word: Bytes) -> list[KeyByte]:
    return [byte for byte in word if isinstance(byte, KeyByte)]


def picking(schedule: Graph) -> Graph:
    """Reads the key as rounds read round keys, so that a loop may take its bytes in any order."""

    def picked(word: Bytes) -> Bytes:
        return tuple(
            KeyByte(THE_KEY, 0, b) if isinstance(b, int) and b in schedule.inputs else b
            for b in word
        )

    nodes = [replace(node, args=tuple(map(picked, node.args))) for node in schedule.nodes]
    return Graph((), nodes, schedule.outputs)
