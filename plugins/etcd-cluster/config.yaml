agentImage: localhost/oarlock:0.2.0
