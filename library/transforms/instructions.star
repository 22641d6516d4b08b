"""Prompts for instruction tuning, with the headings of Alpaca (Taori et al., 2023)."""

def _instructions(p, row):
    instruction, given = row.get(p.instruction), row.get(p.input)
    if type(instruction) != "string":
        fail("got %r for the column %r, want text; the row has %s" % (instruction, p.instruction, list(row)))
    given = "" if given == None else str(given)
    if p.headings:
        prompt = "### Instruction:\n%s\n\n%s### Response:\n" % (instruction, "### Input:\n%s\n\n" % given if given.strip() else "")
    else:
        prompt = instruction + ("\n\n" + given if given.strip() else "")
    return row | {"prompt": prompt}

Instructions = transform(
    doc = "Makes the column prompt of an instruction and of its input, which a row may lack.",
    fields = {
        "instruction": field(str, default = "instruction", doc = "The column that says what to do."),
        "input": field(str, default = "input", doc = "The column with what to do it to."),
        "headings": field(bool, default = True, doc = "Puts ### Instruction:, ### Input: and ### Response: on lines of their own. A chat template needs none."),
    },
    apply = _instructions,
)
