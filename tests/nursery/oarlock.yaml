name: nursery
language: go
kind: controller
