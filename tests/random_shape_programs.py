"""Random programs that compute with sizes. Many of their calls are invalid, which is half of the point."""

import numpy as np

VECTOR, MATRIX = "tensor<?xf32>", "tensor<?x?xf32>"
CONSTANTS = [0, 1, 1, 2, 2, 3, 4, -1]
BINARY = ["addi", "addi", "subi", "muli", "minsi", "maxsi", "divsi", "divui", "floordivsi", "ceildivsi", "remsi"]
BINARY += ["remui", "ceildivui", "maxui", "andi"]
PREDICATES = ["eq", "eq", "ne", "slt", "sle", "sge", "ult", "uge"]
MAPS = ["s0 * 2 + s1", "s0 ceildiv 2 + s1 mod 3", "s0 * s1", "s0 floordiv s1", "s0 - s1 floordiv 2"]


def random_arguments(rng):
    def array(*shape):
        return np.array([rng.randrange(100) for _ in range(np.prod(shape))], np.float32).reshape(shape)

    usual = rng.randrange(5)
    a, b, c, d = (rng.choice([usual, usual, 1, rng.randrange(7)]) for _ in range(4))
    scalar = rng.choice([usual, usual, 0, 1, 2, 3, -1, 2**63 - 1, -(2**63)])
    return [array(a), array(b), array(c, d), np.int64(scalar)]


class Program:
    def __init__(self, rng):
        self.rng, self.lines, self.count, self.depth = rng, [], 0, 0
        self.values = {VECTOR: ["%a", "%b"], MATRIX: ["%m"], "index": ["%n"]}
        for _ in range(rng.randrange(2, 8)):
            self.step()
        results = [self.values[VECTOR][-1], self.values[MATRIX][-1], self.dim(self.pick(VECTOR)), self.pick("index")]
        types = f"{VECTOR}, {MATRIX}, index, index"
        head = f"func.func @main(%a: {VECTOR}, %b: {VECTOR}, %m: {MATRIX}, %n: index) -> ({types}) {{"
        self.text = "\n".join([head, *self.lines, f"return {', '.join(results)} : {types}", "}"])

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def add(self, text, type=None):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        if type:
            self.values[type].append(name)
        return name

    def pick(self, type):
        return self.rng.choice(self.values[type][-3:])

    def constant(self, value):
        return self.add(f"arith.constant {value} : index")

    def dim(self, tensor, axis=0):
        type = MATRIX if tensor in self.values[MATRIX] else VECTOR
        return self.add(f"tensor.dim {tensor}, {self.constant(axis)} : {type}")

    def size(self, depth=2):
        rng, roll = self.rng, self.rng.random()
        if depth == 0 or roll < 0.4:
            leaves = [
                lambda: self.dim(self.pick(VECTOR)),
                lambda: self.dim(self.pick(VECTOR)),
                lambda: self.dim(self.pick(MATRIX), rng.randrange(2)),
                lambda: self.constant(rng.choice(CONSTANTS)),
                lambda: self.pick("index"),
            ]
            return rng.choice(leaves)()
        a, b = self.size(depth - 1), self.size(depth - 1)
        if roll < 0.75:
            return self.add(f"arith.{rng.choice(BINARY)} {a}, {b} : index")
        if roll < 0.85:
            return self.add(f"arith.select {self.condition(depth - 1)}, {a}, {b} : index")
        if roll < 0.9:
            return self.add(f"affine.apply affine_map<()[s0, s1] -> ({rng.choice(MAPS)})>()[{a}, {b}]")
        if roll < 0.95:
            scaled = self.add(f"arith.muli {a}, {self.constant(rng.choice([1, 65, 257]))} : index")
            narrow = self.add(f"arith.index_cast {scaled} : index to i8")
            return self.add(f"arith.{rng.choice(['index_cast', 'index_castui'])} {narrow} : i8 to index")
        pair = self.add(f"tensor.from_elements {a}, {b} : tensor<2xindex>")
        doubled = self.add(f"arith.addi {pair}, {pair} : tensor<2xindex>")
        return self.add(f"tensor.extract {doubled}[{self.constant(rng.randrange(2))}] : tensor<2xindex>")

    def small_size(self):
        """Small enough to allocate, and to loop up to."""
        return self.add(f"arith.minsi {self.size()}, {self.constant(9)} : index")

    def condition(self, depth=1):
        if depth and self.rng.random() < 0.2:
            first, second = self.condition(0), self.condition(0)
            return self.add(f"arith.{self.rng.choice(['andi', 'ori', 'xori'])} {first}, {second} : i1")
        return self.add(f"arith.cmpi {self.rng.choice(PREDICATES)}, {self.size(depth)}, {self.size(depth)} : index")

    def step(self):
        steps = [self.scalar, self.slice, self.concat, self.sum, self.cast, self.check, self.reshape, self.flatten]
        steps += [self.gather, self.gather, self.broadcast, self.pad, self.insert, self.extract]
        if self.depth < 2:
            steps += [self.branch, self.branch, self.loop, self.loop_while]
        self.rng.choice(steps)()

    def scalar(self):
        self.values["index"].append(self.size(3))

    def slice(self):
        offset, size = self.rng.choice([0, 0, 1, self.size(1)]), self.size()
        stride = self.rng.choice([1, 1, 2, self.size(0)])
        self.add(
            f"tensor.extract_slice {self.pick(VECTOR)}[{offset}] [{size}] [{stride}] : {VECTOR} to {VECTOR}", VECTOR
        )

    def insert(self):
        part = self.pick(VECTOR)
        place = f"[{self.rng.choice([0, self.size(1)])}] [{self.dim(part)}] [1]"
        self.add(f"tensor.insert_slice {part} into {self.pick(VECTOR)}{place} : {VECTOR} into {VECTOR}", VECTOR)

    def extract(self):
        element = self.add(f"tensor.extract {self.pick(VECTOR)}[{self.size(1)}] : {VECTOR}")
        self.add(f"tensor.splat {element}[{self.small_size()}] : {VECTOR}", VECTOR)

    def concat(self):
        self.add(
            f"tensor.concat dim(0) {self.pick(VECTOR)}, {self.pick(VECTOR)} : ({VECTOR}, {VECTOR}) -> {VECTOR}", VECTOR
        )

    def pad(self):
        zero, body = self.add("arith.constant 0.0 : f32"), self.name()
        amounts = f"low[{self.small_size()}] high[1] {{ ^bb0({body}: index): tensor.yield {zero} : f32 }}"
        self.add(f"tensor.pad {self.pick(VECTOR)} {amounts} : {VECTOR} to {VECTOR}", VECTOR)

    def sum(self):
        self.add(f"arith.addf {self.pick(VECTOR)}, {self.pick(VECTOR)} : {VECTOR}", VECTOR)

    def cast(self):
        static = f"tensor<{self.rng.randrange(1, 4)}xf32>"
        fixed = self.add(f"tensor.cast {self.pick(VECTOR)} : {VECTOR} to {static}")
        self.add(f"tensor.cast {fixed} : {static} to {VECTOR}", VECTOR)

    def check(self):
        self.lines.append(f'cf.assert {self.condition()}, "needs luck"')

    def reshape(self):
        type = self.rng.choice([VECTOR, MATRIX])
        source, columns = self.pick(type), self.size(1)
        count = self.dim(source)
        if type == MATRIX:
            count = self.add(f"arith.muli {count}, {self.dim(source, 1)} : index")
        rows = self.add(f"arith.divsi {count}, {columns} : index") if self.rng.random() < 0.7 else self.size(1)
        shape = self.add(f"tensor.from_elements {rows}, {columns} : tensor<2xindex>")
        self.add(f"tensor.reshape {source}({shape}) : ({type}, tensor<2xindex>) -> {MATRIX}", MATRIX)

    def flatten(self):
        self.add(f"tensor.collapse_shape {self.pick(MATRIX)} [[0, 1]] : {MATRIX} into {VECTOR}", VECTOR)

    def gather(self, source=None, length=None, index=None):
        source = source or self.pick(VECTOR)
        empty = self.add(f"tensor.empty({length or self.rng.choice([self.dim(source), self.small_size()])}) : {VECTOR}")
        result, shift = self.name(), self.size(1)
        traits = '{indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}'
        self.lines.append(f"{result} = linalg.generic {traits} outs({empty} : {VECTOR}) {{ ^bb0({self.name()}: f32):")
        i = self.add("linalg.index 0 : index")
        forms = [
            lambda: i,
            lambda: shift,
            lambda: self.add(f"arith.{self.rng.choice(BINARY)} {i}, {shift} : index"),
            lambda: self.add(f"arith.select {self.is_one(self.dim(source))}, {self.constant(0)}, {i} : index"),
        ]
        element = self.add(
            f"tensor.extract {source}[{(self.rng.choice(forms) if index is None else forms[index])()}] : {VECTOR}"
        )
        self.lines.append(f"linalg.yield {element} : f32 }} -> {VECTOR}")
        self.values[VECTOR].append(result)
        return result

    def is_one(self, size):
        return self.add(f"arith.cmpi eq, {size}, {self.constant(1)} : index")

    def broadcast(self):
        """As the ONNX importer writes it."""
        x, y = self.pick(VECTOR), self.pick(VECTOR)
        a, b = self.dim(x), self.dim(y)
        agree = self.add(f"arith.ori {self.add(f'arith.cmpi eq, {a}, {b} : index')}, {self.is_one(a)} : i1")
        self.lines.append(f'cf.assert {self.add(f"arith.ori {agree}, {self.is_one(b)} : i1")}, "needs a broadcast"')
        length = self.add(f"arith.select {self.is_one(a)}, {b}, {a} : index")
        self.add(f"arith.addf {self.gather(x, length, -1)}, {self.gather(y, length, -1)} : {VECTOR}", VECTOR)

    def region(self, **arguments):
        """A few steps that may use `arguments`, and then a yield of a vector and an index."""
        outer = self.values
        self.values = {type: [*values] for type, values in outer.items()}
        self.values[VECTOR] += arguments.get("vectors", [])
        self.values["index"] += arguments.get("indices", [])
        self.depth += 1
        for _ in range(self.rng.randrange(3)):
            self.step()
        index = arguments["next_index"]() if "next_index" in arguments else self.size(1)
        self.lines.append(f"scf.yield {self.pick(VECTOR)}, {index} : {VECTOR}, index }}")
        self.depth -= 1
        self.values = outer

    def close(self, name):
        self.values[VECTOR].append(f"{name}#0")
        self.values["index"].append(f"{name}#1")

    def branch(self):
        condition, name = self.condition(), self.name()
        self.lines.append(f"{name}:2 = scf.if {condition} -> ({VECTOR}, index) {{")
        self.region()
        self.lines.append("else {")
        self.region()
        self.close(name)

    def loop(self):
        first, step = self.constant(self.rng.randrange(2)), self.rng.choice([self.constant(1), self.size(0)])
        end = self.add(f"arith.minsi {self.size(1)}, {self.constant(3)} : index")
        name, i, vector, index = (self.name() for _ in range(4))
        carried = f"iter_args({vector} = {self.pick(VECTOR)}, {index} = {self.size(0)}) -> ({VECTOR}, index)"
        self.lines.append(f"{name}:2 = scf.for {i} = {first} to {end} step {step} {carried} {{")
        self.region(vectors=[vector], indices=[index, i, i])
        self.close(name)

    def loop_while(self):
        zero, one, end = self.constant(0), self.constant(1), self.constant(self.rng.randrange(3))
        name, vector, count, next_vector, next_count = (self.name() for _ in range(5))
        types = f"{VECTOR}, index"
        self.lines.append(
            f"{name}:2 = scf.while ({vector} = {self.pick(VECTOR)}, {count} = {zero}) : ({types}) -> ({types}) {{"
        )
        self.lines.append(
            f"scf.condition({self.add(f'arith.cmpi slt, {count}, {end} : index')}) {vector}, {count} : {types}"
        )
        self.lines.append(f"}} do {{ ^bb0({next_vector}: {VECTOR}, {next_count}: index):")
        self.region(vectors=[next_vector], next_index=lambda: self.add(f"arith.addi {next_count}, {one} : index"))
        self.close(name)
