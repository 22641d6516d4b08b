# Storing copies, reading is live, and variables alias.
load("lib/expect.star", "eq")

task = Task(layers = [Dense(units = 1)] * 2)
alias = task.layers[0]
alias.units = 2
eq([layer.units for layer in task.layers], [2, 1])

other = task.copy(name = "other")
other.layers[1].units = 3
eq((task.name, task.layers[1].units), ("", 1))
eq(task.set(name = "x").name, "x")
eq(task.set(**{"layers[1].units": 9}).get("layers.dense_1.units"), 9)
eq(task.get("layers[-1].cls"), "Dense")

task.layers.append(Sequential(layers = task.layers))
eq([d.units for d in task.select(Dense)], [2, 9, 2, 9])
eq(task.select("Task"), [task])
---
load("lib/expect.star", "eq")

task = Task(layers = [Dropout(), Sequential(layers = [Dense(units = 1), Dropout()]), Dense(units = 2)])
task.replace(Dropout, lambda _: []).replace(Dense, lambda d: [d, Flatten()])
eq(task.layers, [Sequential(layers = [Dense(units = 1), Flatten()]), Dense(units = 2), Flatten()])

nested = Task(layers = [Sequential(layers = [Sequential(layers = [Flatten()])])])
eq(nested.replace(Sequential, lambda s: s.layers).layers, [Flatten()])
eq(Learner().replace(Adam, lambda _: SGD()).optimizer, SGD())
Learner().replace(Adam, lambda _: None)  ### got None, want an optimizer
---
# Equality works at any depth.
load("lib/expect.star", "eq")

def nest(leaf):
    for _ in range(40):
        leaf = Sequential(layers = [leaf])
    return leaf

eq(nest(Flatten()), nest(Flatten()))
eq(nest(Flatten()) == nest(Dropout()), False)
eq([Flatten(), nest(Flatten())].index(nest(Flatten())), 1)
---
dense = Dense(units = 1)
experiment = Task(layers = [dense])
dense.units = 2  ### ^7: warning: this change never reaches the experiment: the Dense was already copied, at .*:[0-9]+:19
# shows: layers[0].units = 1
---
inner = Sequential()
experiment = Task(layers = [inner])
inner.layers.append(Flatten())  ### warning: this change never reaches
---
experiment = Task(layers = [Dense(units = 1)])
stale = experiment.layers[0]
experiment.layers = experiment.layers + [Flatten()]
stale.units = 2  ### warning: this change never reaches
---
# No warning: each change is copied again, or is made to the experiment itself.
dense = Dense()
experiment = Task(input = {"train": Text()})
for units in [1, 2]:
    dense.units = units
    experiment.layers.append(dense)
experiment.input.test = experiment.input.train
experiment.input.train.batch_size = 4
live = experiment.layers[0]
experiment.layers += [Flatten()]
live.bias = False
# shows: layers[0].bias = False
# shows: layers[1].units = 2
# shows: input.test.batch_size = 32
---
# Learner's params are aliases on Train.
experiment = Task(train = Train(learning_rate = 0.5, optimizer = SGD()))
experiment.train.learning_rate /= 2
# shows: train.learner.learning_rate = 0.25
# shows: train.learner.optimizer.cls = "SGD"
---
experiment = Task(train = Train(learning_rate = -1))  ### ^33: train.learner.learning_rate: got -1, want a number above 0
---
Train(learning_rate = 1, learner = Learner())  ### ^7: learning_rate stands for learner.learning_rate, so it cannot be given beside learner
---
train = Train(learner = [Learner(), Learner()])
train.learning_rate = 1  ### learning_rate is ambiguous, as there are 2
---
# A list of one learner is that learner.
experiment = Task(train = Train(learner = [Learner(learning_rate = 1), Learner()]))
experiment.train.learner.pop()
experiment.train.optimizer = SGD()
# shows: train.learner.learning_rate = 1.0
---
experiment = Task(train = Train(learner = [Learner(learning_rate = 1)]))
# shows: train.learner.learning_rate = 1.0
