"""Made-up ciphers of any shape, with no thought of what suits a compiler."""

from lwcgen.model import Cipher, Format, Linear, SBox, known_sbox

_NIBBLES = known_sbox("present")
_BYTES = SBox([(x * 37 + 11) % 256 ^ (x * 37 + 11) % 256 >> 3 for x in range(256)])


def random_cipher(random, most_words=12):
    bits = random.choice([8, 8, 16, 24, 32, 64])
    words, key_words = (random.randint(2, max(min(most_words, 384 // bits), 2)) for _ in range(2))
    rounds, per_round = random.randint(1, 9), random.randint(1, 4)
    updates = [_update(random, bits, words) for _ in range(random.randint(per_round, words + 3))]
    key_updates = [_update(random, bits, key_words) for _ in range(random.randrange(3))]
    moves, key_moves = (random.sample(range(n), n) for n in (words, key_words))
    count = rounds * per_round
    picks = [random.randrange(key_words) for _ in range(random.choice([per_round, count]))]
    reads = random.choice([range(count), range(count)[::-1], random.choices(range(count), k=count)])
    constants = [random.getrandbits(random.choice([3, bits])) for _ in range(count)]

    def schedule(b, key, keys):
        key = list(key)
        for n in range(count):
            keys.append(key[picks[n % len(picks)]] ^ constants[n])
            if n % per_round == per_round - 1:
                for update in key_updates:
                    update(key, None)
                key = [key[place] for place in key_moves]

    def encrypt(b, block, keys):
        state = list(block)
        for turn in range(rounds):
            for n, update in enumerate(updates):
                update(state, keys[reads[turn * per_round + n]] if n < per_round else None)
            state = [state[place] for place in moves]
        return state

    block, key = (Format(n, bits, random.choice(["big", "little"])) for n in (words, key_words))
    return Cipher(name="made-up", block=block, key=key, schedule=schedule, encrypt=encrypt)


def random_network(random):
    """On one word: substitutions, permutations and keys in any order, and Feistel steps too."""
    bits = random.choice([16, 32, 64])
    cells = Linear.permutation(random.sample(range(bits // 4), bits // 4), bits)
    low_nibbles = int("0f" * (bits // 8), 16)
    layers = [
        lambda x, key, n: x.substitute(_NIBBLES),
        lambda x, key, n: x.transform(cells),
        lambda x, key, n: x ^ key,
        lambda x, key, n: x ^ n,
        lambda x, key, n: x.rotl(8),
        lambda x, key, n: x ^ (x & low_nibbles) << 4,
        lambda x, key, n: x ^ (key & 0xFF),
        lambda x, key, n: x ^ (x.substitute(_NIBBLES) & low_nibbles) << 4,
    ]
    chosen = random.sample([*layers[:3], *random.choices(layers, k=random.randrange(4))], 3)
    chosen += random.choices(layers, k=random.randrange(3))

    def schedule(b, key, keys):
        for n in range(4):
            keys.append(key[0].rotl(5 * n))

    def encrypt(b, block, keys):
        (x,) = block
        for n in range(3):
            for layer in chosen:
                x = layer(x, keys[n], n)
        return x ^ keys[3]

    word = Format(1, bits, random.choice(["big", "little"]))
    return Cipher(name="made-up", block=word, key=word, schedule=schedule, encrypt=encrypt)


def _update(random, bits, words):
    """One word takes a function of others, which can always be undone."""
    target, source = random.sample(range(words), 2)
    other = random.choice([n for n in range(words) if n != target])
    distance, mask = random.randrange(1, bits), random.getrandbits(bits)
    shuffle = Linear.permutation(random.sample(range(bits // 4), bits // 4), bits)
    function = random.choice(
        [
            lambda x, y: x.rotl(distance),
            lambda x, y: x << distance | x >> bits - distance,
            lambda x, y: x.rotl(distance) ^ x ^ y >> 3,
            lambda x, y: x & ~y,
            lambda x, y: (x & mask) | (y & ~mask),
            lambda x, y: x + mask,
            lambda x, y: (x ^ y).substitute(_NIBBLES),
            lambda x, y: x.substitute(_BYTES).transform(shuffle),
        ]
    )
    adds = random.random() < 0.3

    def update(state, key):
        term = function(state[source] if key is None else state[source] ^ key, state[other])
        state[target] = state[target] + term if adds else state[target] ^ term

    return update
