-- For wrk with one thread: posts to /pay with a new key each time.
-- The arguments are 24 characters to start every key, and the sizes of the request and the response.

local head, tail
local sent = 0

function init(args)
  local headers = {
    ["Idempotency-Key"] = args[1] .. "@",
    ["Content-Type"] = "application/octet-stream",
    ["Respond"] = args[3],
  }
  local template = wrk.format("POST", "/pay", headers, string.rep("x", tonumber(args[2])))
  local at = template:find("@", 1, true)
  head, tail = template:sub(1, at - 1), template:sub(at + 1)
end

function request()
  sent = sent + 1
  return head .. string.format("%012x", sent) .. tail
end

function done(summary)
  local e = summary.errors
  local failures = e.connect + e.read + e.write + e.status + e.timeout
  io.write(string.format("%d %d %d\n", summary.requests, summary.duration, failures))
end
