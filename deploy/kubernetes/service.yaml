apiVersion: v1
kind: Service
metadata:
  name: tickrun
spec:
  selector: {app.kubernetes.io/name: tickrun}
  ports:
    - {name: http, port: 8080, targetPort: http}
