# Python's habits get hints, and syntax errors are in plain words.
x = 10_000  ### ^5: a number cannot contain underscores
---
x = Dense(units = 1_000)  ### ^19: a number cannot contain underscores
---
x = f"run_{1}"  ### ^5: Starlark has no f-strings
---
x = 2**10  ### ^6: Starlark has no \*\* operator
---
x = Dense(name = "a ** b", units = 2 ** 3)  ### ^38: Starlark has no \*\* operator
---
x = 1 is None  ### ^7: Starlark has no "is"; write ==
---
x = 1 is not None  ### write !=
---
import math  ### math is always there
---
from base import x  ### load\("other.star", "name"\)
---
while True: pass  ### Starlark has no while
---
class Net: pass  ### no class statement
---
try: pass  ### no exceptions
---
assert x > 1  ### no assert
---
del x  ### use pop
---
print "x"  ### print is a function
---
def f(x: int): pass  ### ^8: Starlark has no type annotations
---
def f(x) -> int: pass  ### no type annotations
---
x: int = 1  ### no type annotations
---
x = true  ### "true" is not defined; did you mean "True"
---
x = null  ### did you mean "None"
---
x = "%.3f" % 1.0  ### no width or precision
---
x = "{:.3f}".format(1.0)  ### no width or precision
---
x = 1 < 2 < 3  ### cannot chain comparisons
---
x = sum(i for i in [1])  ### no generator expressions
---
x = {1, 2}  ### no set literals
---
x = [*[1], 2] + [*x]  ### cannot unpack into a list
---
x = {**x}  ### cannot unpack into a dict
---
x = "a" "b"  ### ^9: .*does not join adjacent strings
---
x = y = 1  ### one target at a time
---
x = True && False  ### write "and"
---
x = sqrt(2)  ### write math.sqrt
---
x = torch.nn.ReLU()  ### classes need no prefix
---
x = [2, 1].sort()  ### write sorted\(x\)
---
x = {}.copy()  ### write dict\(x\)
---
x = "run" + 1  ### convert it with str
---
x = [Flatten()] + Flatten()  ### put it in brackets
---
x = [1] * (4 / 2)  ### divide with //
---
x = None + 1  ### ^10: cannot apply \+ to None and int
---
x = Dense()["units"]  ### cannot be indexed
---
[1][:1] = []  ### cannot assign to a slice
---
x = Dense(units = 1 bias = True)  ### ^21: unexpected name; is a comma missing
---
x = Dense(units: 1)  ### name = value
---
x = [Flatten(),  ### ^5: this \[ is never closed
---
x = (1 + )  ### ^10: unexpected "\)"; want a value here
---
x = "abc  ### ^5: this string is never closed
---
x = “abc”  ### typographic quote
---
x = "C:\data"  ### in a file name write /
---
x = Flatten(),  ### stray comma
---
x = 010  ### cannot start with 0
---
fail("too", "small")  ### ^1: fail: too small
---
x = 1  ### invisible character
---
if True  ### unexpected end of line; want ":"
    pass
---
if True:
pass  ### want an indented block
---
x = 1
  y = 2  ### this line is indented
---
x = Dense(units = 1  ### ^10: this \( is never closed
y = 2
---
def f(n):
    return f(n)  ### ^12: f calls itself
f(1)
---
def f(width): pass
f(widht = 1)  ### ^1: .*unexpected keyword argument "widht"
---
# math, sum and round give what Python's do.
load("lib/expect.star", "eq")

eq([round(x) for x in [0.5, 1.5, 2.5, -0.5, -1.5, 2.6, 7]], [0, 2, 2, 0, -2, 3, 7])
eq(type(round(2.0)), "int")
eq([round(2.675, 2), round(0.125, 2), round(1234.5, -2), round(1e300, 5)], [2.67, 0.12, 1200.0, 1e300])
eq([round(25, -1), round(35, ndigits = -1), round(7, 2), round(7, -999)], [20, 40, 7, 0])
eq(sum(range(5)), 10)
eq(sum([]), 0)
eq(sum([0.1] * 10), 1.0)
eq(sum([1e100, 1.0, -1e100]), 1.0)
eq(sum([1.0, math.inf]), math.inf)
eq(sum([[1], [2]], []), [1, 2])
eq([math.sqrt(16), math.log2(8), math.pow(2, 10), math.ceil(1.5)], [4.0, 3.0, 1024.0, 2])
