# Calico's objects and settings that the program has no type for. Settings merge with typed ones of the same name.
apiVersion: projectcalico.org/v3
kind: FelixConfiguration
metadata:
  name: default
spec:
  healthTimeoutOverrides:
  - name: CalculationGraph
    timeout: 90s
---
apiVersion: projectcalico.org/v3
kind: FelixConfiguration
metadata:
  name: node.w2
spec:
  logSeverityScreen: Info
  routeRefreshInterval: 30s
---
apiVersion: projectcalico.org/v3
kind: KubeControllersConfiguration
metadata:
  name: default
spec:
  controllers:
    node:
      reconcilerPeriod: 1m0s
