berths:
- {name: jetty, metres: 6}
- {name: quay, metres: 15}
