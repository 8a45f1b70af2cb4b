-- Every change to a shared crawl, each atomic. ARGV: the keys' prefix, the operation, and its arguments.
-- With the operation come the worker's name, how many of its writes have been acknowledged, and whether this is one.
-- An operation may be sent twice when a reply is lost, so each is safe to repeat.
--
-- The keys, after the prefix `focused:TOPIC:`:
--   links, ended, attempts                     each URL's features, how it ended, and its failed tries
--   waiting, queue:HOST, hosts, resting        scores: all, by host, and each host's best; hosts set aside
--   leases, holders, busy, busy_since          which worker has which link and host
--   vacated, clocks, given_up, gaps            when a host is next free
--   owners, slots:OPERATOR, slot_delays        each host's site, and when a site's slots are free
--   host_pages, host_leases                    what counts against max_per_host
--   site_pages, site_leases                    what counts against max_per_site
--   lessons, verdicts, facts, contents, bodies what each fetch taught, and the pages
--   rows, final                                the rows, and which are final
--   claims, sending:WORKER, exported           who is sending which rows, and which have been sent
--   labels:SOURCE                              the user's marks, and the language model's verdicts
--   writes                                     each worker's count of its writes, which reveals an older snapshot
--   memory, counters                           the job, the reading of the topic, and the counts
--   tdmrep:ORIGIN                              what a site reserves, for an hour
local prefix, operation, worker, writes, is_write = ARGV[1], string.match(ARGV[2], "(%S+) (%S+) (%d+) (%d)")
local call = redis.call
local function key(name) return prefix .. name end
local function host_of(url) return string.match(url, "^https?://([^/]+)") end
local function number(text) return ({inf = math.huge, ["-inf"] = -math.huge})[text] or tonumber(text) end
local function field(hash, name) return tonumber(call("HGET", key(hash), name) or 0) end
local function exact(value) return string.format("%.17g", value) end

-- `create` takes a format and a layout, and leaves a crawl that is there alone.
if call("HEXISTS", key("memory"), "format") == 0 then
  if operation ~= "create" then return redis.error_reply("LOST") end
  call("HSET", key("memory"), "format", ARGV[3], "layout", ARGV[4])
end
if operation == "create" then return end
if field("writes", worker) < tonumber(writes) then return redis.error_reply("BEHIND") end -- an older snapshot
if is_write == "1" then call("HSET", key("writes"), worker, writes + 1) end
local time = call("TIME") -- one clock for all workers
local now = time[1] + time[2] / 1e6

-- Hosts whose best link may have changed.
local touched = {}
local function rank_hosts()
  for host in pairs(touched) do
    local best = call("ZREVRANGE", key("queue:" .. host), 0, 0, "WITHSCORES")[2]
    if best and not call("ZSCORE", key("resting"), host) then
      call("ZADD", key("hosts"), best, host)
    else
      call("ZREM", key("hosts"), host)
    end
  end
  touched = {}
end

local function enqueue(url, score)
  local host = host_of(url)
  call("ZADD", key("waiting"), score, url)
  call("ZADD", key("queue:" .. host), score, url)
  touched[host] = true
end

local function dequeue(url)
  local host = host_of(url)
  call("ZREM", key("waiting"), url)
  call("ZREM", key("queue:" .. host), url)
  touched[host] = true
end

local function pause(host, seconds)
  if now + seconds > field("clocks", host) then call("HSET", key("clocks"), host, exact(now + seconds)) end
end

-- Returns a host's site, its operator, that one's slots, and whether they count when there is no delay.
local function owners(host)
  local site, operator, slots, always = string.match(call("HGET", key("owners"), host) or "", "(%S+) (%S+) (%d+) (%d)")
  return site or host, operator or host, tonumber(slots or 4), always == "1"
end

local function add(hash, name, change)
  if call("HINCRBY", key(hash), name, change) == 0 then call("HDEL", key(hash), name) end
end

-- A request holds one of its operator's slots until it ends, and for the delay after that.
local function vacate(url, seconds)
  local host = host_of(url)
  add("busy", host, -1)
  if field("busy", host) == 0 then call("HDEL", key("busy_since"), host) end
  local delay = call("HGET", key("slot_delays"), url)
  if delay then
    local slots = key("slots:" .. select(2, owners(host)))
    call("HDEL", key("slot_delays"), url)
    call("ZADD", slots, exact(now + math.min(seconds, tonumber(delay))), url)
    call("EXPIRE", slots, 3600 + math.ceil(delay))
  end
end

-- Returns {url, score, record, attempts}.
local function begin_lease(url, token, lifetime)
  local score = call("ZSCORE", key("waiting"), url)
  dequeue(url)
  call("ZADD", key("leases"), exact(now + lifetime), url)
  call("HSET", key("holders"), url, token .. " " .. score)
  add("host_leases", host_of(url), 1)
  add("site_leases", (owners(host_of(url))), 1)
  return {url, score, call("HGET", key("links"), url), field("attempts", url)}
end

-- Returns the link's score.
local function end_lease(url, seconds)
  local host, score = host_of(url), string.match(call("HGET", key("holders"), url), " (.*)")
  call("HDEL", key("holders"), url)
  call("ZREM", key("leases"), url)
  if call("SREM", key("vacated"), url) == 0 then vacate(url, seconds) end
  if field("host_leases", host) > 0 then -- a lease of format 1 was not counted
    add("host_leases", host, -1)
    add("site_leases", (owners(host)), -1)
  end
  pause(host, seconds)
  return score
end

local function holds(url, token)
  return string.match(call("HGET", key("holders"), url) or "", "^%S+") == token
end

-- A dead worker may have sent its request just now, so the host gets the gap that it last had.
for _, url in ipairs(call("ZRANGEBYSCORE", key("leases"), "-inf", exact(now), "LIMIT", 0, 1000)) do
  enqueue(url, end_lease(url, field("gaps", host_of(url))))
end

local operations = {}

-- capacity, then url, record, score for each link. A link that has stopped waiting is left alone.
function operations.offer()
  for i = 4, #ARGV, 3 do
    local url = ARGV[i]
    local is_new = call("HSETNX", key("links"), url, ARGV[i + 1])
    if is_new == 1 or call("ZSCORE", key("waiting"), url) then
      if is_new == 0 then call("HSET", key("links"), url, ARGV[i + 1]) end
      enqueue(url, ARGV[i + 2])
    end
  end
  local surplus = call("ZCARD", key("waiting")) - tonumber(ARGV[3])
  if surplus > 0 then
    for _, url in ipairs(call("ZRANGE", key("waiting"), 0, surplus - 1)) do
      dequeue(url)
      call("HDEL", key("links"), url)
    end
    call("HINCRBY", key("counters"), "shed", surplus)
  end
end

-- url, record, score for each link
function operations.reopen()
  for i = 3, #ARGV, 3 do
    if call("HDEL", key("ended"), ARGV[i]) == 1 then
      call("HSET", key("links"), ARGV[i], ARGV[i + 1])
      call("HDEL", key("attempts"), ARGV[i])
      enqueue(ARGV[i], ARGV[i + 2])
    end
  end
end

-- url, score for each link
function operations.rescore()
  for i = 3, #ARGV, 2 do
    if call("ZSCORE", key("waiting"), ARGV[i]) then enqueue(ARGV[i], ARGV[i + 1]) end
  end
end

-- token, lifetime, url
function operations.claim()
  if not call("ZSCORE", key("waiting"), ARGV[5]) then return {} end
  call("SADD", key("vacated"), ARGV[5])
  return begin_lease(ARGV[5], ARGV[3], number(ARGV[4]))
end

-- token, lifetime, the rule. Returns a lease, or {seconds to wait}.
function operations.lease()
  local rule = cjson.decode(ARGV[5])
  for name, value in pairs(rule) do rule[name] = number(value) end
  local floor, patience = rule.floor, rule.patience
  local leased = call("ZCARD", key("leases"))
  if field("counters", "pages") + leased >= rule.max_pages or field("counters", "kept") + leased >= rule.max_kept then
    return {"inf"}
  end
  for _, host in ipairs(call("ZRANGEBYSCORE", key("resting"), "-inf", exact(now + patience), "LIMIT", 0, 1000)) do
    call("ZREM", key("resting"), host)
    touched[host] = true
  end
  rank_hosts()

  -- Hosts that will not be ready soon are set aside, so this looks at little more than those in use.
  local wait, best_soon, rank = math.huge, nil, 0
  for looked = 1, 1000 do
    local found = call("ZREVRANGE", key("hosts"), rank, rank, "WITHSCORES")
    local host, score = found[1], number(found[2] or "-inf")
    if not host or score <= floor then break end
    if looked == 1000 then return {"0.01"} end
    local site, operator, slots, always = owners(host)
    local host_pages, site_pages, taken = field("host_pages", host), field("site_pages", site), key("slots:" .. operator)
    local ready_at, has_slots = math.max(field("clocks", host), field("given_up", host)), always or rule.site_delay > 0
    if has_slots then call("ZREMRANGEBYSCORE", taken, "-inf", exact(now)) end
    local is_full = host_pages >= rule.max_per_host or site_pages >= rule.max_per_site
    local aside = is_full and "inf" or ready_at > now + patience and exact(ready_at)
    if not aside and has_slots and call("ZCARD", taken) >= slots then -- a site may have thousands of hosts
      best_soon, wait, aside = best_soon or score, math.min(wait, 0.1), rank > 20 and exact(now + patience + 0.25)
      ready_at = math.huge
    end
    local margin = score + rule.margin_below_bar < rule.bar and rule.margin_below_bar or rule.margin
    if aside then
      call("ZADD", key("resting"), aside, host)
      call("ZREM", key("hosts"), host)
    else
      rank = rank + 1
      if host_pages + field("host_leases", host) >= rule.max_per_host
        or site_pages + field("site_leases", site) >= math.min(rule.max_per_site, rule.site_share) then
        -- its last pages are under way, or it has had its share for now
      elseif field("busy", host) >= rule.per_host then
        if field("busy_since", host) + patience > now then best_soon = best_soon or score end
      elseif ready_at > now then
        best_soon, wait = best_soon or score, math.min(wait, ready_at - now)
      elseif best_soon and score + margin < math.min(best_soon, 0) then
        return {exact(math.min(wait, patience))}
      else
        local url = call("ZREVRANGE", key("queue:" .. host), 0, 0)[1]
        add("busy", host, 1)
        call("HSET", key("busy_since"), host, exact(now))
        if has_slots then
          call("ZADD", taken, "inf", url)
          call("HSET", key("slot_delays"), url, rule.site_delay)
        end
        return begin_lease(url, ARGV[3], number(ARGV[4]))
      end
    end
  end
  local resting = call("ZRANGEBYSCORE", key("resting"), "-inf", "(inf", "WITHSCORES", "LIMIT", 0, 100)
  for i = 1, #resting, 2 do
    if number(call("ZREVRANGE", key("queue:" .. resting[i]), 0, 0, "WITHSCORES")[2] or "-inf") > floor then
      wait = math.min(wait, tonumber(resting[i + 1]) - now)
      break
    end
  end
  return {wait == math.huge and "inf" or exact(wait)}
end

-- lifetime, then url, token for each lease
function operations.renew()
  for i = 4, #ARGV, 2 do
    if holds(ARGV[i], ARGV[i + 1]) then call("ZADD", key("leases"), exact(now + ARGV[3]), ARGV[i]) end
  end
end

-- url, token
function operations.vacate()
  if holds(ARGV[3], ARGV[4]) and call("SADD", key("vacated"), ARGV[3]) == 1 then vacate(ARGV[3], 0) end
end

function operations.release()
  local url, token, seconds, attempted = ARGV[3], ARGV[4], tonumber(ARGV[5]), ARGV[6]
  if holds(url, token) then
    enqueue(url, end_lease(url, seconds))
    if attempted == "1" then call("HINCRBY", key("attempts"), url, 1) else call("HSET", key("gaps"), host_of(url), seconds) end
  else
    pause(host_of(url), seconds)
  end
end

local function is_kept(verdict)
  local status, relevance = string.match(verdict, "(%S+) (%S+)")
  return (status == "page" and tonumber(relevance) >= 0.5) and 1 or 0
end

local function set_verdict(id, status, relevance)
  local old = call("HGET", key("verdicts"), id)
  if old then
    local new = (status or string.match(old, "%S+")) .. " " .. (relevance or string.match(old, " (.*)"))
    call("HSET", key("verdicts"), id, new)
    call("HINCRBY", key("counters"), "kept", is_kept(new) - is_kept(old))
  end
end

-- url, token, pause, ending, example, verdict, facts, contents, superseded id, its status, then counters to raise.
-- Returns the example's id, 0 with no example, or -1 if the lease has lapsed.
function operations.complete()
  local url, token, seconds, ending, example, verdict = ARGV[3], ARGV[4], tonumber(ARGV[5]), ARGV[6], ARGV[7], ARGV[8]
  if not holds(url, token) then
    pause(host_of(url), seconds)
    local ender, id = string.match(call("HGET", key("ended"), url) or "", "^(%S+) (%d+)")
    return ender == token and tonumber(id) or -1
  end
  end_lease(url, seconds)
  if ARGV[11] ~= "" then set_verdict(ARGV[11], ARGV[12], nil) end
  local id = example ~= "" and call("RPUSH", key("lessons"), example) or 0
  call("HSET", key("ended"), url, token .. " " .. id .. " " .. ending)
  if verdict ~= "" then
    call("HSET", key("verdicts"), id, verdict)
    call("HSET", key("facts"), id, ARGV[9])
    call("HSET", key("contents"), id, ARGV[10])
    call("HINCRBY", key("counters"), "pages", 1)
    call("HINCRBY", key("counters"), "kept", is_kept(verdict))
    if ARGV[11] == "" then
      add("host_pages", host_of(url), 1)
      add("site_pages", (owners(host_of(url))), 1)
    end
  end
  for i = 13, #ARGV do call("HINCRBY", key("counters"), ARGV[i], 1) end
  return id
end

-- whether final verdicts change too, then id, relevance for each page
function operations.revise()
  for i = 4, #ARGV, 2 do
    local is_final = call("SISMEMBER", key("final"), ARGV[i]) + call("HEXISTS", key("exported"), ARGV[i]) > 0
    if ARGV[3] == "1" or not is_final then set_verdict(ARGV[i], nil, ARGV[i + 1]) end
  end
end

-- id, facts for each page
function operations.finalise()
  for i = 3, #ARGV, 2 do
    if call("SADD", key("final"), ARGV[i]) == 1 then call("HSET", key("facts"), ARGV[i], ARGV[i + 1]) end
  end
end

-- id, status for each page
function operations.restate()
  for i = 3, #ARGV, 2 do set_verdict(ARGV[i], ARGV[i + 1], nil) end
end

function operations.pause() pause(ARGV[3], tonumber(ARGV[4])) end

function operations.give_up() call("HSET", key("given_up"), ARGV[3], exact(now + ARGV[4])) end

-- A worker that starts may have a larger max_per_host or max_per_site, and tries again the hosts that did not answer.
function operations.readmit()
  for _, hosts in ipairs({call("ZRANGEBYSCORE", key("resting"), "inf", "inf"), call("HKEYS", key("given_up"))}) do
    for _, host in ipairs(hosts) do
      call("ZREM", key("resting"), host)
      touched[host] = true
    end
  end
  call("DEL", key("given_up"))
end

-- The drafts' prefix, format, layout. Returns 0 if the crawl has gone on in the old layout meanwhile.
function operations.adopt()
  local links, examples = key(ARGV[3] .. "links"), key(ARGV[3] .. "lessons")
  local is_adopted = call("HGET", key("memory"), "layout") == ARGV[5]
  if not is_adopted and call("ZCARD", key("leases")) == 0 and call("HLEN", links) == call("HLEN", key("links"))
    and call("LLEN", examples) == call("LLEN", key("lessons")) then
    for draft, name in pairs({[links] = "links", [examples] = "lessons"}) do
      if call("PERSIST", draft) + call("EXISTS", draft) > 0 then call("RENAME", draft, key(name)) end
    end
    call("HSET", key("memory"), "format", ARGV[4], "layout", ARGV[5])
    is_adopted = true
  end
  call("UNLINK", links, examples)
  return is_adopted and 1 or 0
end

function operations.counters()
  local counters = call("HGETALL", key("counters"))
  table.insert(counters, "leased")
  table.insert(counters, call("ZCARD", key("leases")))
  return counters
end

-- the seconds for which this worker's claims stand, then page ids. Returns "won", "contested" or "sent" for each.
function operations.claim_rows()
  local claims = {}
  call("SET", key("sending:" .. worker), 1, "EX", ARGV[3])
  for i = 4, #ARGV do
    local holder = call("HGET", key("claims"), ARGV[i])
    if call("HEXISTS", key("exported"), ARGV[i]) == 1 then
      claims[i - 3] = "sent"
    elseif holder and holder ~= worker and call("EXISTS", key("sending:" .. holder)) == 1 then
      claims[i - 3] = "contested"
    else
      call("HSET", key("claims"), ARGV[i], worker)
      claims[i - 3] = "won"
    end
  end
  return claims
end

-- the same seconds, page id, facts, the list's key, and unless it was dropped, the item and the stored row.
-- Returns whether this worker is the one that exported the page.
function operations.publish()
  call("SET", key("sending:" .. worker), 1, "EX", ARGV[3])
  if call("HSETNX", key("exported"), ARGV[4], worker) == 1 then
    call("HDEL", key("claims"), ARGV[4])
    call("HSET", key("facts"), ARGV[4], ARGV[5])
    if ARGV[7] ~= "" then
      call("RPUSH", ARGV[6], ARGV[7])
      call("HSET", key("rows"), ARGV[4], ARGV[8])
    end
  end
  return call("HGET", key("exported"), ARGV[4]) == worker and 1 or 0
end

-- A key outside the crawl's own. Makes it name this crawl and returns 1, unless it names another that exists.
function operations.own()
  local owner = call("GET", ARGV[3])
  if owner and owner ~= prefix and call("EXISTS", owner .. "memory") == 1 then return 0 end
  call("SET", ARGV[3], prefix)
  return 1
end

local result = operations[operation]()
rank_hosts()
return result
