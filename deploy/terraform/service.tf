locals {
  derived_env = {
    TICKRUN_BUDGET = "${local.budget}s"
    TICKRUN_DRAIN  = "${local.drain}s"
    TICKRUN_POOL   = tostring(local.pool)
  }

  # Instances have no host name worth showing.
  env = merge({ TICKRUN_NODE = var.name }, local.pings_env, var.env, local.derived_env)

  pings_env = { for service in google_cloud_run_v2_service.pings : "TICKRUN_PUBLIC_URL" => service.uri }

  clashing_env = setintersection(keys(var.env), concat(keys(local.derived_env), keys(local.secret_env)))
}

resource "google_cloud_run_v2_service" "this" {
  project              = var.project
  location             = var.region
  name                 = var.name
  ingress              = "INGRESS_TRAFFIC_ALL"
  invoker_iam_disabled = var.public
  deletion_protection  = false # a node keeps nothing

  template {
    service_account       = google_service_account.node.email
    timeout               = "${local.request_timeout}s"
    execution_environment = "EXECUTION_ENVIRONMENT_GEN2" # real Linux, for commands

    scaling {
      min_instance_count = 0
      max_instance_count = var.max_instances
    }

    containers {
      image = var.image

      resources {
        limits            = { cpu = var.cpu, memory = var.memory }
        cpu_idle          = true # billed by request
        startup_cpu_boost = true
      }

      startup_probe {
        period_seconds    = 1
        failure_threshold = 240

        http_get {
          path = "/ready" # a node answers /health while it waits for its database
        }
      }

      dynamic "env" {
        for_each = local.env
        content {
          name  = env.key
          value = env.value
        }
      }

      dynamic "env" {
        for_each = local.secret_env
        content {
          name = env.key
          value_source {
            secret_key_ref {
              secret  = env.value.id
              version = env.value.version
            }
          }
        }
      }

      dynamic "volume_mounts" {
        for_each = local.uses_cloud_sql ? ["cloudsql"] : []
        content {
          name       = volume_mounts.value
          mount_path = "/cloudsql"
        }
      }
    }

    dynamic "volumes" {
      for_each = local.uses_cloud_sql ? ["cloudsql"] : []
      content {
        name = volumes.value
        cloud_sql_instance {
          instances = [local.cloud_sql_instance]
        }
      }
    }

    dynamic "vpc_access" {
      for_each = var.vpc[*]
      content {
        egress = "PRIVATE_RANGES_ONLY"
        network_interfaces {
          network    = vpc_access.value.network
          subnetwork = vpc_access.value.subnetwork
        }
      }
    }
  }

  lifecycle {
    precondition {
      condition     = local.longest_timeout <= local.longest_timeout_allowed
      error_message = "longest_timeout is ${var.longest_timeout}, but Cloud Scheduler waits 30 minutes at most, which leaves ${floor(local.longest_timeout_allowed / 60)}m${local.longest_timeout_allowed % 60}s for a task. Run longer tasks on a node that stays up, on the same database."
    }

    precondition {
      condition     = local.pool >= local.smallest_pool
      error_message = "${var.max_instances} instances need ${local.fewest_connections} database connections during a deploy, and database_connections is ${var.database_connections}. Raise it, or lower max_instances."
    }

    precondition {
      condition     = length(local.clashing_env) == 0
      error_message = "The module sets ${join(", ", local.clashing_env)} from its other inputs; take that out of env."
    }
  }

  depends_on = [
    google_project_iam_member.node_database,
    google_secret_manager_secret_iam_member.node,
  ]
}
