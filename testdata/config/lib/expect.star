def eq(got, want):
    if got != want or type(got) != type(want):
        fail("got %r, want %r" % (got, want))
