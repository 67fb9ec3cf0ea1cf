locals {
  makes_database = nonsensitive(var.database_url == null)
  uses_cloud_sql = local.makes_database || var.cloud_sql_instance != null

  cloud_sql_instance = local.makes_database ? google_sql_database_instance.this[0].connection_name : var.cloud_sql_instance
  database_url = local.makes_database ? format(
    "postgres://%s:%s@/%s?host=/cloudsql/%s",
    google_sql_user.this[0].name,
    random_password.database[0].result,
    google_sql_database.this[0].name,
    local.cloud_sql_instance,
  ) : var.database_url
}

resource "google_sql_database_instance" "this" {
  count = local.makes_database ? 1 : 0

  project             = var.project
  region              = var.region
  name                = var.name
  database_version    = "POSTGRES_17"
  deletion_protection = var.deletion_protection

  settings {
    tier                        = var.database_tier
    edition                     = "ENTERPRISE" # the other edition has no small tiers
    deletion_protection_enabled = var.deletion_protection

    # The instance has a public address, but only callers that IAM knows get in.
    connector_enforcement = "REQUIRED"

    ip_configuration {
      ipv4_enabled = true
      ssl_mode     = "ENCRYPTED_ONLY"
    }

    backup_configuration {
      enabled                        = true
      point_in_time_recovery_enabled = true
    }

    database_flags {
      name  = "max_connections"
      value = var.database_connections
    }
  }

  depends_on = [google_project_service.this]
}

# PostgreSQL will not drop a database in use or a user that owns tables, so
# both are left to go with their instance.
resource "google_sql_database" "this" {
  count = local.makes_database ? 1 : 0

  project         = var.project
  instance        = google_sql_database_instance.this[0].name
  name            = "tickrun"
  deletion_policy = "ABANDON"
}

resource "google_sql_user" "this" {
  count = local.makes_database ? 1 : 0

  project         = var.project
  instance        = google_sql_database_instance.this[0].name
  name            = "tickrun"
  password        = random_password.database[0].result
  deletion_policy = "ABANDON"
}

resource "random_password" "database" {
  count = local.makes_database ? 1 : 0

  length  = 40
  special = false # it goes into a URL as it is
}
