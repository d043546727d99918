# The roles for a Plugin with `namespaces: [each-namespace]`.
