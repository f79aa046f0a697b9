"""Random programs for the allocator, and an interpreter for them before and after allocation."""

from lwcgen.regalloc.code import RELOAD, SPILL, Instr, Move, MoveKind, Role, Unit
from lwcgen.support.bit_sets import bit_set


class RandomUnit:
    """Straight code, nested loops and calls, with tied operands, classes and a pointer pair."""

    def __init__(self, random, registers, state_size):
        self.random = random
        self.any = (1 << registers) - 1
        self.upper = bit_set(range(registers // 2, registers))
        self.allowed, self.pairs, self.labels = [], [], 0
        self.subroutine = None
        parameters = [self.variable() for _ in range(state_size)]
        body = []
        self.subroutine = (parameters, self.block(body, parameters, depth=2))
        body.append(Instr(Role.RETURN, "ret"))

        state = [self.variable() for _ in range(state_size)]
        main = [Instr(Role.EFFECT, f"input {n}", (each,)) for n, each in enumerate(state)]
        state = self.block(main, state, depth=0)
        while len(state) > 4:
            folded = self.variable()
            main.append(Instr(Role.PURE, "ordered", (folded,), (state.pop(), state.pop()), True))
            state.append(folded)
        main.append(Instr(Role.RETURN, "ret", uses=tuple(state)))
        called = {"sub": body} if any(instr.role is Role.CALL for instr in main) else {}
        self.unit = Unit({"main": main, **called}, self.allowed, self.pairs)

    def variable(self, allowed=None):
        self.allowed.append(allowed or self.any)
        return len(self.allowed) - 1

    def copy(self, code, sources, dests=None):
        dests = dests or [self.variable() for _ in sources]
        code.append(Instr(Role.COPY, "", tuple(dests), tuple(sources)))
        return list(dests)

    def block(self, code, state, depth):
        state, random = list(state), self.random
        for _ in range(random.randint(2, 9)):
            kind = random.choice(["op"] * 6 + ["shuffle", "twins", "pointer", "loop", "call"])
            if kind == "op":
                self.operation(code, state)
            elif kind == "shuffle":
                random.shuffle(state)
            elif kind == "twins":
                state[:2] = self.copy(code, random.choices(state, k=2))
            elif kind == "pointer":
                self.through_pointer(code, state)
            elif kind == "loop" and depth < 2:
                state = self.loop(code, state, depth)
            elif kind == "call" and self.subroutine:
                self.copy(code, state, self.subroutine[0])
                code.append(Instr(Role.CALL, "call", target="sub"))
                state = [*self.copy(code, self.subroutine[1][1:]), state[0]]
        return state

    def operation(self, code, state):
        random = self.random
        name = random.choice(["commutes", "ordered", "immediate"])
        result = self.variable(self.upper if name == "immediate" else None)
        uses = tuple(random.choices(state, k=1 if name == "immediate" else 2))
        code.append(Instr(Role.PURE, name, (result,), uses, True, name == "commutes"))
        place = state.index(uses[0]) if random.random() < 0.7 else random.randrange(len(state))
        state[place] = result

    def through_pointer(self, code, state):
        lows = self.upper & 0x55555555
        pointer = [self.variable(lows), self.variable(lows << 1)]
        self.pairs.append(tuple(pointer))
        self.copy(code, state[:2], pointer)
        state[0] = self.variable()
        code.append(Instr(Role.LOAD, "load", (state[0],), tuple(pointer)))

    def loop(self, code, state, depth):
        self.labels += 1
        label, turns = f"loop{self.labels}", self.random.randint(2, 3)
        carried = self.copy(code, state)
        body = [Instr(Role.LABEL, "label", target=label)]
        self.copy(body, self.block(body, carried, depth + 1), carried)
        body.append(Instr(Role.BRANCH, "branch", target=label, payload=turns, taken=turns - 1))
        code += [scaled(instr, turns) for instr in body]
        return carried


def scaled(instr, turns):
    is_own_branch = instr.role is Role.BRANCH and instr.times == 1
    taken = instr.taken if is_own_branch else instr.taken * turns
    return instr._replace(times=instr.times * turns, taken=taken)


def run(routines, operands, cells=None, name="main", turns=None):
    """What the final return reads. `operands(line)` gives (instr, defs, uses) as cell names."""
    cells, turns = {} if cells is None else cells, {} if turns is None else turns
    lines, position = routines[name], 0
    while True:
        line = lines[position]
        position += 1
        if isinstance(line, Move):
            move(cells, line)
            continue
        instr, defs, uses = operands(line)
        values = [cells.get(use) for use in uses]
        if instr.role is Role.RETURN:
            return values
        if instr.role is Role.CALL:
            run(routines, operands, cells, instr.target, turns)
        elif instr.role is Role.BRANCH:
            turns[instr.target] = (turns.get(instr.target, 0) + 1) % instr.payload
            if turns[instr.target]:
                labels = (getattr(other, "instr", other) for other in lines)
                position = next(i for i, x in enumerate(labels) if x.target == instr.target)
        elif instr.name == SPILL:
            cells["slot", instr.payload] = values[0]
        elif instr.name == RELOAD:
            cells[defs[0]] = cells["slot", instr.payload]
        elif instr.role is Role.COPY:
            cells.update(zip(defs, values, strict=True))
        else:
            inputs = frozenset(values) if instr.commutes else tuple(values)
            cells.update({d: hash((instr.name, n, inputs)) for n, d in enumerate(defs)})


def move(cells, line):
    before = dict(cells)
    cells[line.dest] = before.get(line.source)
    if line.kind is MoveKind.PAIR:
        cells[line.dest + 1] = before.get(line.source + 1)
    elif line.kind is MoveKind.EXCHANGE:
        cells[line.source] = before.get(line.dest)


def run_unit(unit):
    return run(unit.routines, lambda instr: (instr, instr.defs, instr.uses))


def run_allocation(allocation):
    return run(allocation, lambda placed: placed)
