folder: /etc/machine
