# Callbacks and pings come from clients that have no Google identity. They go to a
# second service, open to all, which runs nothing and answers nothing else.
resource "google_cloud_run_v2_service" "pings" {
  count = var.pings ? 1 : 0

  project              = var.project
  location             = var.region
  name                 = "${var.name}-pings"
  ingress              = "INGRESS_TRAFFIC_ALL"
  invoker_iam_disabled = true
  deletion_protection  = false

  template {
    service_account = google_service_account.node.email

    scaling {
      min_instance_count = 0
      max_instance_count = 1
    }

    containers {
      image = var.image
      args  = ["--pings-only", "--node=${var.name}-pings", "--pool=${local.smallest_pool}"]

      resources {
        cpu_idle          = true
        startup_cpu_boost = true
      }

      startup_probe {
        period_seconds    = 1
        failure_threshold = 240

        http_get {
          path = "/ready"
        }
      }

      # With the tasks' secrets it can mask them in a callback's body.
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

  depends_on = [
    google_project_iam_member.node_database,
    google_secret_manager_secret_iam_member.node,
  ]
}
