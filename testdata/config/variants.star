def experiment(units = 1):
    return Task(layers = [Dense(units = units)])

variants = grid(units = [2, 3]) + grid(units = range(4, 6)) + grid()
# shows: layers[0].units = 1
---
def experiment(units = 1):
    return Task()

variants = grid(
    unit = [2],  ### 5: experiment has no argument "unit"; did you mean "units"
)
---
variants = grid(a = range(11), b = range(100))  ### more than the limit of 1000 variants
---
variants = grid(a = range(1 << 20))  ### more than the limit of 1000 variants
---
variants = grid(a = range(600)) + grid(b = range(600))  ### more than the limit of 1000 variants
---
variants = grid(head = "dense")  ### got "dense" for head, want a list
---
variants = grid(head = [])  ### head has no values
---
variants = grid([1, 2])  ### only named arguments
---
variants = grid(f = [lambda: 1, lambda: 2])  ### both called lambda
---
experiment = Task()
variants = grid(seed = [1])  ### experiment, which is not a function
---
# Both names may be the user's own.
def grid(n):
    return [n]

variants = grid(7)
experiment = Task(layers = [Dense(units = variants[0])])
# shows: layers[0].units = 7
