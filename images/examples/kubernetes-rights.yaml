# What imgctl needs in the namespace where it tests: to make a pod, read its log and delete it.
#
#   kubectl apply --namespace ci -f kubernetes-rights.yaml
apiVersion: v1
kind: ServiceAccount
metadata: {name: imgctl}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: imgctl}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: imgctl}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: imgctl}
subjects:
  - {kind: ServiceAccount, name: imgctl}
