# The API servers of the workload clusters.
servers: ["https://*.clusters.example:6443"]
