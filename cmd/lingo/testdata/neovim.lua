-- Uses each feature on exp.star, and prints what the editor made of it.
local patience = 60000

local function say(text) io.stdout:write(text, "\n") end
local function line() return vim.fn.getline(2) end

local function ask(method, params)
  local _, response = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, patience))
  return response.result
end

local function ask_at(method, pattern)
  vim.fn.search(pattern, "w")
  return ask(method, vim.lsp.util.make_position_params(0, "utf-16"))
end

vim.wait(patience, function() return #vim.diagnostic.get(0) > 0 end)
local found = vim.diagnostic.get(0)[1]
say("underlined: " .. line():sub(found.col + 1, found.end_col))
say("hover: " .. vim.split(ask_at("hover", [[\CDense]]).contents.value, "\n")[2])

vim.fn.setline(3, 'Dense(activation = "")')
for _, item in ipairs(ask_at("completion", [[activation = "\zs"]])) do
  if item.label == "relu" then say("completion: " .. item.textEdit.newText) end
end
vim.fn.deletebufline("%", 3)

local target = ask_at("definition", "dense(1)")
say("definition: " .. vim.fn.fnamemodify(vim.uri_to_fname(target.uri), ":.") .. " " .. target.range.start.line)

vim.fn.setline(2, (line():gsub("=0", "=8")))
vim.wait(patience, function() return #vim.diagnostic.get(0) == 0 end)
say("after typing: " .. #vim.diagnostic.get(0) .. " diagnostics")

vim.lsp.util.apply_text_edits(ask("formatting", vim.lsp.util.make_formatting_params()), vim.fn.bufnr(), "utf-16")
say("formatted: " .. vim.fn.getline("$"))
