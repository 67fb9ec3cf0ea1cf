terraform {
  required_version = ">= 1.9"
}

variable "project" {
  description = "The Google Cloud project's id."
  type        = string
}

variable "image" {
  description = "The image that you built from deploy/Dockerfile and pushed."
  type        = string
}

variable "operator" {
  description = "Who may reach the service, such as user:you@example.com."
  type        = string
}

module "tickrun" {
  source = "./.."

  project         = var.project
  region          = "europe-west1"
  image           = var.image
  longest_timeout = "3m"
  invokers        = [var.operator]
}

output "url" {
  description = "The service's address."
  value       = module.tickrun.url
}
