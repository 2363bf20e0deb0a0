-- Empryo for Neovim 0.11 or later. Save this as ~/.config/nvim/plugin/empryo.lua.
--
--   K                  the blast radius of the name at the cursor
--   gra                code actions, with and without the agent
--   :Empryo [TEXT]     tell the agent what to do at the cursor, or with a range
--   :EmpryoRename      rename through Empryo's gate, and through no other server
--   :EmpryoCancel      stop the agent

local command = { 'empryo-lsp' }

if vim.fn.has('nvim-0.11') == 0 then
  return vim.notify('Empryo needs Neovim 0.11 or later.', vim.log.levels.WARN)
end

local api = vim.api
local levels = vim.log.levels

local progress_is_shown = false

local function clear_progress()
  if progress_is_shown then
    progress_is_shown = false
    api.nvim_echo({ { '' } }, false, {})
    vim.cmd.redraw()
  end
end

local function tell(text, level)
  clear_progress()
  vim.notify(text, level)
end

---------------------------------------------------------------------------------------------------
-- Edits that apply whole or not at all. Neovim by itself checks the version of the first file
-- only, never checks version 0, and answers `applied: true` either way.

-- By client: the text that its next edit was computed from, as a digest for each file.
local expected = {}

local function short_name(uri)
  return vim.fn.fnamemodify(vim.uri_to_fname(uri), ':~:.')
end

local function lines_of(buf)
  return api.nvim_buf_get_lines(buf, 0, -1, true)
end

-- Why `file` is not what the server saw, or nil. Loads its buffer, and lets the server see it.
local function difference(file, client)
  local on_disk = vim.uv.fs_stat(vim.uri_to_fname(file.uri)) ~= nil
  local buf = vim.uri_to_bufnr(file.uri)
  if not file.sha256 then
    local typed = api.nvim_buf_is_loaded(buf) and table.concat(lines_of(buf)) ~= ''
    return (on_disk or typed) and 'exists already' or nil
  end
  if api.nvim_buf_is_loaded(buf) and on_disk and not vim.bo[buf].modified then
    vim.cmd.checktime({ args = { tostring(buf) }, mods = { silent = true } })
  end
  vim.fn.bufload(buf)
  vim.lsp.buf_attach_client(buf, client.id)
  if not vim.bo[buf].modifiable then
    return 'is not modifiable'
  end
  local text = (table.concat(lines_of(buf), '\n') .. '\n'):gsub('\r\n', '\n'):sub(1, -2)
  if text:find('\r', 1, true) then
    return 'holds a lone carriage return, so Neovim counts its lines differently'
  end
  -- Without 'eol', a blank last line is the file's final newline.
  if not vim.bo[buf].eol then
    text = text:gsub('\n$', '')
  end
  if text:find('\0', 1, true) then
    return 'holds a NUL byte'
  end
  return vim.fn.sha256(text) ~= file.sha256 and 'changed while Empryo was working' or nil
end

local function obstacle(edit, files, client)
  for _, change in ipairs(edit.documentChanges) do
    local document = change.textDocument
    if document and type(document.version) == 'number' then
      if vim.lsp.util.buf_versions[vim.uri_to_bufnr(document.uri)] ~= document.version then
        return short_name(document.uri) .. ' changed while Empryo was working'
      end
    end
  end
  for _, file in ipairs(files) do
    local why = difference(file, client)
    if why then
      return short_name(file.uri) .. ' ' .. why
    end
  end
end

-- What it takes to put a file back as it is now.
local function remember(file)
  local buf, name = vim.uri_to_bufnr(file.uri), vim.uri_to_fname(file.uri)
  local size = (vim.uv.fs_stat(name) or { size = 0 }).size
  return {
    uri = file.uri,
    name = name,
    is_new = not file.sha256,
    lines = lines_of(buf),
    modified = vim.bo[buf].modified,
    lacks_final_newline = not vim.bo[buf].eol or (size == 0 and #table.concat(lines_of(buf)) == 0),
  }
end

local function restore(state)
  local buf = vim.uri_to_bufnr(state.uri)
  if state.is_new then
    api.nvim_buf_delete(buf, { force = true })
    os.remove(state.name)
  elseif not vim.deep_equal(lines_of(buf), state.lines) then
    vim.fn.bufload(buf)
    api.nvim_buf_set_lines(buf, 0, -1, true, state.lines)
    vim.bo[buf].modified = state.modified or not vim.uv.fs_stat(state.name)
  end
end

-- Neovim takes a final newline that an edit brings for one more line.
local function settle_final_newline(state)
  local buf = vim.uri_to_bufnr(state.uri)
  local lines = lines_of(buf)
  if state.lacks_final_newline and #lines > 1 and lines[#lines] == '' then
    if #state.lines < 2 or state.lines[#state.lines] ~= '' then
      vim.bo[buf].eol = true
      api.nvim_buf_set_lines(buf, -2, -1, true, {})
    end
  end
end

-- Neovim holds changes back for a moment, and sends them ahead of any notification.
local function send_pending_changes(client)
  client:notify('$/setTrace', { value = 'off' })
end

-- Returns why nothing was applied, or nil.
local function apply_whole(edit, client)
  local files = expected[client.id] or {}
  expected[client.id] = nil
  local looked, why = pcall(obstacle, edit, files, client)
  if why or not looked then
    return tostring(why)
  end
  local states = vim.tbl_map(remember, files)
  local applied, failure = pcall(vim.lsp.util.apply_workspace_edit, edit, client.offset_encoding)
  for _, state in ipairs(states) do
    (applied and settle_final_newline or restore)(state)
    local buf = vim.uri_to_bufnr(state.uri)
    if api.nvim_buf_is_loaded(buf) then
      vim.lsp.buf_attach_client(buf, client.id)
    end
  end
  send_pending_changes(client)
  return not applied and tostring(failure) or nil
end

local handlers = {}

handlers['empryo/expect'] = function(_, params, context)
  expected[context.client_id] = params.files
end

handlers['workspace/applyEdit'] = function(_, params, context)
  local why = apply_whole(params.edit, vim.lsp.get_client_by_id(context.client_id))
  return { applied = why == nil, failureReason = why }
end

handlers['textDocument/rename'] = function(failure, edit, context)
  if failure then
    return tell(failure.message, levels.ERROR)
  end
  local why = apply_whole(edit, vim.lsp.get_client_by_id(context.client_id))
  if why then
    tell(('Nothing was renamed: %s. Try again.'):format(why), levels.ERROR)
  end
end

---------------------------------------------------------------------------------------------------
-- Messages and progress.

handlers['window/showMessage'] = function(_, params)
  tell(params.message, ({ levels.ERROR, levels.WARN })[params.type] or levels.INFO)
end

local function report_failure(failure)
  if failure then
    tell(failure.message, levels.ERROR)
  end
end

handlers['workspace/executeCommand'] = report_failure

local running = {}

-- For a status line: %{get(g:, 'empryo_status', '')}
api.nvim_create_autocmd('LspProgress', {
  group = api.nvim_create_augroup('empryo', {}),
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if not client or client.name ~= 'empryo' then
      return
    end
    local value, key = event.data.params.value, client.id .. event.data.params.token
    local text = ('Empryo: %s%s'):format(value.title, value.message and ' · ' .. value.message or '')
    running[key] = value.kind ~= 'end' and text or nil
    vim.g.empryo_status = running[key] or select(2, next(running)) or ''
    if api.nvim_get_mode().mode ~= 'n' then
      return
    end
    clear_progress()
    if running[key] and vim.g.empryo_echo_progress ~= false then
      -- A longer line would stop Neovim with "Press ENTER".
      api.nvim_echo({ { vim.fn.strcharpart(text, 0, vim.v.echospace - 1) } }, false, {})
      progress_is_shown = true
    end
  end,
})

---------------------------------------------------------------------------------------------------
-- The server.

-- Neovim hands a server only that server's own diagnostics. The agent can fix anyone's.
local function diagnostics_in(range, buf)
  local found = {}
  for _, each in ipairs(vim.diagnostic.get(buf)) do
    if each.lnum <= range['end'].line and range.start.line <= each.end_lnum then
      local start = { line = each.lnum, character = each.col }
      local end_ = { line = each.end_lnum, character = each.end_col }
      found[#found + 1] = { range = { start = start, ['end'] = end_ }, message = each.message }
    end
  end
  return found
end

local function on_init(client)
  local request = client.request
  function client:request(method, params, handler, buf)
    if method == 'textDocument/codeAction' then
      local own = diagnostics_in(params.range, vim.uri_to_bufnr(params.textDocument.uri))
      params = vim.deepcopy(params)
      params.context.diagnostics = own
    end
    if method == 'workspace/executeCommand' or method == 'textDocument/rename' then
      send_pending_changes(self)
    end
    return request(self, method, params, handler, buf)
  end
end

vim.lsp.config('empryo', {
  cmd = command,
  filetypes = vim.split(
    'python typescript typescriptreact javascript javascriptreact vue svelte go rust java kotlin '
      .. 'scala c cpp cs objc swift dart ruby php lua perl r julia sh bash ps1 elixir erlang haskell '
      .. 'ocaml clojure lisp zig solidity fortran gdscript',
    ' '
  ),
  root_dir = function(buf, start)
    local name, here = api.nvim_buf_get_name(buf), vim.fn.getcwd()
    local markers = { '.empryo.toml', 'pyproject.toml', 'tsconfig.json', 'package.json' }
    local root = vim.fs.root(buf, '.git') or vim.fs.root(buf, markers)
    local is_a_project = here ~= vim.uv.os_homedir() and vim.fs.dirname(here) ~= here
    root = root or (is_a_project and vim.fs.relpath(here, name) and here)
    if root and name ~= '' then
      start(root)
    end
  end,
  -- Columns in bytes, as Neovim has them.
  capabilities = {
    general = { positionEncodings = { 'utf-8' } },
    experimental = { empryoExpect = true },
  },
  handlers = handlers,
  on_init = on_init,
})
vim.lsp.enable('empryo')

---------------------------------------------------------------------------------------------------
-- Commands.

local function attached_client()
  local client = vim.lsp.get_clients({ name = 'empryo', bufnr = 0 })[1]
  if not client then
    vim.notify('Empryo is not attached to this buffer. See :checkhealth vim.lsp.', levels.WARN)
  end
  return client
end

api.nvim_create_user_command('Empryo', function(options)
  local client, buf = attached_client(), api.nvim_get_current_buf()
  if not client then
    return
  end
  local range = vim.lsp.util.make_range_params(0, client.offset_encoding).range
  if options.range > 0 then
    local first, after_last = options.line1 - 1, options.line2
    range = { start = { line = first, character = 0 }, ['end'] = { line = after_last, character = 0 } }
  end
  local function instruct(text)
    if text and text:find('%S') then
      local argument = { uri = vim.uri_from_bufnr(buf), range = range, instruction = text }
      client:exec_cmd({ command = 'empryo.instruct', arguments = { argument } }, { bufnr = buf })
    end
  end
  if options.args ~= '' then
    return instruct(options.args)
  end
  vim.ui.input({ prompt = 'Empryo: ' }, instruct)
end, { nargs = '*', range = true, desc = 'Tell the agent what to do here' })

api.nvim_create_user_command('EmpryoRename', function(options)
  if attached_client() then
    vim.lsp.buf.rename(options.fargs[1], { name = 'empryo' })
  end
end, { nargs = '?', desc = "Rename through Empryo's gate" })

api.nvim_create_user_command('EmpryoCancel', function()
  for _, client in ipairs(vim.lsp.get_clients({ name = 'empryo' })) do
    client:exec_cmd({ command = 'empryo.cancel' }, {}, function(failure, result)
      report_failure(failure)
      if result and result.cancelled == 0 then
        vim.notify('The agent is not running.')
      end
    end)
  end
end, { desc = "Stop Empryo's agent" })
