apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - deployment.yaml
  - service.yaml
  - cronjob.yaml
images:
  - name: tickrun
    newName: tickrun # where you pushed the image
    newTag: dev
