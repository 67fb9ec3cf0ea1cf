resource "random_password" "admin_token" {
  length  = 40
  special = false
}

resource "random_password" "tick_token" {
  length  = 40
  special = false
}

resource "random_password" "read_token" {
  length  = 40
  special = false
}

locals {
  secrets = {
    database    = { variable = "TICKRUN_DATABASE", value = local.database_url }
    admin-token = { variable = "TICKRUN_TOKEN", value = random_password.admin_token.result }
    tick-token  = { variable = "TICKRUN_TICK_TOKEN", value = random_password.tick_token.result }
    read-token  = { variable = "TICKRUN_READ_TOKEN", value = random_password.read_token.result }
  }

  # Our own secrets are pinned, so that a new value rolls out a new revision.
  secret_env = merge(
    { for key, secret in local.secrets : secret.variable => {
      id      = google_secret_manager_secret.this[key].secret_id
      version = google_secret_manager_secret_version.this[key].version
    } },
    { for name, id in var.task_secrets : "TICKRUN_SECRET_${name}" => { id = id, version = "latest" } },
  )
}

resource "google_secret_manager_secret" "this" {
  for_each = toset(keys(local.secrets))

  project   = var.project
  secret_id = "${var.name}-${each.key}"

  replication {
    auto {}
  }

  depends_on = [google_project_service.this]
}

resource "google_secret_manager_secret_version" "this" {
  for_each = toset(keys(local.secrets))

  secret      = google_secret_manager_secret.this[each.key].id
  secret_data = local.secrets[each.key].value

  # The old revision needs the old version until the new one serves.
  lifecycle {
    create_before_destroy = true
  }
}
