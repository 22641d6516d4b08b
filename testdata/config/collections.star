# A list in Params behaves as a plain one does.
load("lib/expect.star", "eq")

def exercise(x):
    a, b, c = [Dense(units = n) for n in (1, 2, 3)]
    x.append(a)
    x.extend((b, c))
    x.insert(-1, a)
    x.insert(99, b)
    x.insert(-99, c)
    x[-2] = Flatten()
    x += [a]
    x.remove(Dense(units = 1))
    popped = [x.pop(), x.pop(0)]
    return [
        popped, list(x), len(x), type(x), bool(x), x[1:], x[::-2], x + [a], [a] + x, x + x, x * 2, 2 * x,
        a in x, c not in x, x.index(a), [y.cls for y in x], reversed(x), str(x), [x] == [list(x)],
    ]

eq(exercise(Task().layers), exercise([]))
eq(Conv2D().kernel in [[1], [3, 3]], True)
eq(Conv2D().kernel < [4], True)
---
# So does a dict, whose keys are sorted.
load("lib/expect.star", "eq")

def exercise(x):
    x["a"] = 1.0
    x.update({"b": 2.0}, c = 3.0)
    x |= {"d": 4.0}
    x["a"] += 1
    return [
        x.setdefault("e", 5.0), x.setdefault("a", 9.0), x.pop("b"), x.pop("b", None), x.get("b", 7), x.items(), x.keys(),
        x.values(), list(x), len(x), type(x), "a" in x, "z" in x, 1 in x, dict(**x), x | {"z": 0}, str(x), x.clear(), bool(x),
    ]

eq(exercise(Task().weights), exercise({}))
eq(Task(weights = {"b": 1, "a": 2}).weights.keys(), ["a", "b"])
---
experiment = Task(layers = [Flatten(), Dense(units = 1), Flatten()], input = {"dev set": Text(), "train": Text()})
experiment.layers.remove(experiment.layers[2])
experiment.layers.dense_0.name = "head"
experiment.layers.head.units = 5
experiment.layers.flatten_0 = Dropout()
experiment.input["dev set"].batch_size = 2
experiment.input.train.batch_size = 3
# shows: layers[0].cls = "Dropout"
# shows: layers[1].units = 5
# shows: input["dev set"].batch_size = 2
# shows: input.train.batch_size = 3
---
experiment = Task(layers = [Conv2D(filters = 1)])
experiment.layers.append(Adam())  ### ^19: layers\[1\]: got Adam\(\), want a layer
experiment.layers.insert(0, 3)  ### layers\[0\]: got 3, want a layer
experiment.layers += [Flatten(), len]  ### layers\[2\]: got the function len
experiment.layers[0] = None  ### layers\[0\]: got None
experiment.layers[0].kernel[1] = 0  ### layers\[0\].kernel\[1\]: got 0
experiment.layers[0].kernel.append(1)  ### got 3 items, want at most 2
experiment.layers[0].kernel.clear()  ### got 0 items, want at least 1
experiment.weights["a"] = "b"  ### weights.a: got "b", want a number
---
Task(input = {"train": Text()}).input.trian  ### input: there is no key "trian"; did you mean "train"
---
Task(layers = [Flatten()]).layers.flatten_1  ### no item is named "flatten_1"; did you mean "flatten_0"
---
Task().layers.apend  ### did you mean "append"
---
Task().layers.pop()  ### out of range
---
Task().get("layers[3].units")  ### layers: index 3 is out of range: the list has 0 items
---
# An augmented assignment evaluates its target once, and += keeps aliases.
load("lib/expect.star", "eq")

calls = []

def key():
    calls.append(1)
    return "k"

d = {"k": "%d"}
d[key()] %= 7
alias = calls
alias += [2]
eq((d, calls), ({"k": "7"}, [1, 2]))
n = 6
n ^= 3
eq(n, 5)
