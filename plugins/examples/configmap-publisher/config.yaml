name: greeting
data:
  message: hello
