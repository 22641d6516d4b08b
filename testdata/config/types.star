# Params are closed and typed, and every mistake is reported with its full path.
experiment = Task(
    name = 5,  ### ^5: name: got 5, want a string$
    layers = [
        Dense(units = 0),  ### ^15: layers\[0\].units: got 0, want an int of at least 1$
        Dense(units = 2.5, activation = "rleu"),  ### ^15: .* got 2.5, .*use // or round  ### ^28: .*did you mean "relu"
        Dense(units = True),  ### got True, want an int
        Dense(units = 1 << 70),  ### does not fit in 64 bits
        Dropout(rate = 1),  ### got 1, want a number of at least 0 and below 1$
        Dropout(rate = float("nan")),  ### got nan, want a finite number
        Conv2D(filters = 1, kernel = [3, 0]),  ### layers\[6\].kernel\[1\]: got 0
        Conv2D(filters = 1, kernel = [1, 2, 3]),  ### got 3 items, want at most 2
        Dense(units = 1, bias = None),  ### got None, want True or False
    ],
    weights = {1: 2},  ### weights: got 1 as a key, want a string
)
---
load("lib/expect.star", "eq")

eq(Dense(units = 1e5).units, 100000)
eq(Dropout(rate = 0).rate, 0.0)
eq(Conv2D(kernel = (5, 5)).kernel, [5, 5])
eq(Params(cls = "Dense", units = 3), Dense(units = 3))
eq(Params(cls = Dense).cls, "Dense")
eq(Dense().params_init, None)
eq(str(Learner(learning_rate = 1, optimizer = SGD())), "Learner(learning_rate = 1.0, optimizer = SGD())")
eq(hasattr(Dense(), "units") and not hasattr(Dense(), "rate"), True)
eq(getattr(Dense(), "rate", 7), 7)
---
Learner(lerning_rate = 1)  ### ^9: Learner has no param "lerning_rate"; did you mean "learning_rate"\?$
Train(lr = 1)  ### did you mean "learning_rate"
Dense(out_features = 1)  ### did you mean "units"
Dense(in_features = 1)  ### layers infer the size of their input
Task(max_steps = 1)  ### did you mean "train.max_steps"
Adam(zzz = 1)  ### want "beta1"
Dense(10)  ### write Dense\(units = ...\)
Learner(optimizer = Adam)  ### Learner.optimizer: got the class Adam, want an optimizer; call it: Adam\(\)
Learner(optimizer = "sgd")  ### did you mean SGD\(\)
Learner(optimizer = Flatten())  ### got Flatten\(\), want an optimizer
Task(layers = Flatten())  ### want a list of layers; put it in brackets
Task(layers = [[Flatten()]])  ### layers\[0\]: got \[Flatten\(\)\], want a layer; join lists
Task(name = "é"[:1])  ### want valid UTF-8
Dense().cls = "Flatten"  ### cannot change
---
Params(cls = "Dence")  ### ^8: there is no class "Dence"; did you mean "Dense"
---
Params(units = 1)  ### want a class
---
Dence()  ### "Dence" is not defined; did you mean "Dense"
Linear()  ### did you mean "Dense"
Conv2d()  ### did you mean "Conv2D"
---
base = Dense()
x = bsae  ### did you mean "base"
---
x = Dense().unts  ### ^13: Dense has no param "unts"; did you mean "units"
---
Dense().cpoy()  ### did you mean "copy"
---
# A required param is checked at the end, where its node was made.
late = Dense()
late.units = 3
unused = Dense()
experiment = Task(
    layers = [late, Dense()],  ### ^21: layers\[1\].units: Dense requires units
    train = Train(),  ### ^13: train.learner.learning_rate: Learner requires
)
---
# One mistake is one error: it is not also missing, nor None in arithmetic.
experiment = Task(layers = [Dense(unit = 3)])  ### did you mean "units"
experiment.layers[0].units *= 2
---
experiment = Task(layers = [Dense(units = -1) for _ in range(99)])  ### got -1
---
experiment = Task(layers = [Flatten(), Flatten(name = "flatten_0")])  ### ^48: layers\[1\].name: "flatten_0" is also the name of layers\[0\]
---
experiment = [Task()]  ### ^1: experiment is a value of type list, want Params
---
def experiment():  ### ^5: experiment returned None, want Params
    Task()
