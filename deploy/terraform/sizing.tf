# Every deadline follows from longest_timeout, in seconds. Each layer waits a
# little longer than the one inside it, so the node always answers first.
locals {
  unit_seconds = { h = 3600, m = 60, s = 1 }
  longest_timeout = sum([
    for part in regexall("(\\d+)([hms])", var.longest_timeout) : part[0] * local.unit_seconds[part[1]]
  ])

  # Fixed by trigger.
  full_window = 62
  kill_grace  = 5
  recording   = 2

  # Fixed by Google.
  longest_deadline = 1800
  sigterm_to_kill  = 10

  # Our allowances.
  reply      = 5
  cold_start = 15

  budget           = local.full_window + local.longest_timeout + local.kill_grace + local.recording
  request_timeout  = local.budget + local.reply
  attempt_deadline = local.request_timeout + local.cold_start

  # What is left to wait for runs, if one that ignores TERM must still be
  # killed and recorded, with a second to spare.
  drain = local.sigterm_to_kill - local.kill_grace - local.recording - 1

  # A job never overlaps itself, so jobs take turns, and each must be free
  # again by its next turn. Only a divisor of 60 keeps the turns even from one
  # hour to the next.
  tick_jobs = min(60, [for n in range(1, 60) : n if 60 % n == 0 && n * 60 > local.attempt_deadline]...)

  longest_timeout_allowed = local.longest_deadline - 1 - (local.attempt_deadline - local.longest_timeout)
}

# Pools are sized for the worst moment: a deploy, when two revisions run.
locals {
  spare_connections = 5 # for the server's own users, and for you
  smallest_pool     = 3 # one of them only renews the lease
  largest_pool      = 8 # trigger's default

  other_connections  = local.spare_connections + (var.pings ? 2 * local.smallest_pool : 0)
  most_nodes         = 2 * var.max_instances
  pool               = min(local.largest_pool, floor((var.database_connections - local.other_connections) / local.most_nodes))
  fewest_connections = local.most_nodes * local.smallest_pool + local.other_connections
}
