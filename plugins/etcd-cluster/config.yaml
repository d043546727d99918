agentImage: localhost/oarlock:0.1.0
