experiment = Task(layers = [Conv2D(filters = 1), Dense()], input = {"a b": Text(comment = "x")}, train = Train(learning_rate = 1))
# --set name=a=b "c"
# --set layers[0].kernel=[5, 5]
# --set layers[0].kernel[1]=7
# --set layers.dense_0.units=1e3
# --set layers[-1].bias=false
# --set input["a b"].comment=None
# --set input.test=Text(batch_size = 2 * 4)
# --set train.learning_rate=3e-4
# --set train.learner[0].optimizer=Adam(beta1 = 0.5)
# --set train.learner.optimizer.cls="Adam"
# --set params_init.cls=GaussianInit
# shows: name = "a=b \"c\""
# shows: layers[0].kernel = [5, 7]
# shows: layers[1].units = 1000
# shows: layers[1].bias = False
# shows: input["a b"].comment = None
# shows: input.test.batch_size = 8
# shows: train.learner.learning_rate = 0.0003
# shows: train.learner.optimizer.beta1 = 0.5
# shows: params_init.scale = 1.0
---
experiment = Task(layers = [Dense(units = 1)], train = Train(learning_rate = 1))
# --set name  ### ^--set name: want path=value
# --set =1  ### the path is empty
# --set layers[0.units=1  ### is not a path
# --set train.lr=1  ### did you mean "learning_rate"
# --set layers[1].units=1  ### index 1 is out of range
# --set layers[0].units=0  ### ^--set layers\[0\].units=0: layers\[0\].units: got 0, want an int of at least 1$
# --set layers[0].units=many  ### layers\[0\].units: want an int of at least 1: "many" is not defined
# --set layers[0].units=10_000  ### cannot contain underscores
# --set layers[0].units=  ### want a value after the =
# --set layers[0].units=1//0  ### division by zero
# --set layers[0].units.x=1  ### units is 1, which has no parts
# --set params_init.scale=1  ### params_init is None
# --set train.optimizer=SGD  ### call it: SGD\(\)
# --set train.optimizer=Adam(beta1 = 2)  ### beta1: got 2
# --set layers=[0] * (1 << 40)  ### larger than the limit
# --set cls=Dense  ### cannot change the class of the experiment
---
load("lib/expect.star", "eq")

def experiment(size, word, dim = 1, rate = 0.5, name = "", bias = True, kernel = [1], optimizer = Adam(), tag = None):
    eq([size, word, dim, rate, name, bias, kernel, optimizer, tag], [2, "max", 1000, 1.0, "007", False, [5, 5], SGD(), "my-run"])
    return Dense(units = 4 * dim)
# --arg size=2
# --arg word=max
# --arg dim=7
# --arg dim=1e3
# --arg rate=1
# --arg name=007
# --arg bias=false
# --arg kernel=[5, 5]
# --arg optimizer=SGD()
# --arg tag=my-run
# shows: units = 4000
---
def experiment(**kwargs):
    return Dense(**kwargs)
# --arg units=3
# shows: units = 3
---
def experiment(depth = 1):
    return Task()
# --arg dpeth=2  ### experiment has no argument "dpeth"; did you mean "depth"
# --arg depth  ### want name=value
# --arg depth=deep  ### ^--arg depth=deep: "deep" is not defined
# --arg train.max_steps=1  ### use --set
---
def experiment(dim, depth):  ### this experiment is a template; give it --arg depth=...$
    return Task()
# --arg dim=1
---
experiment = Task()
# --arg dim=1  ### is not a function, so it takes no --arg
